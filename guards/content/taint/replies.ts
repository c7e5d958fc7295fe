/** Tells the assistant's texts that were written in Belay's sight from those that may repeat a page it never saw. */
import type { Rulings } from "../../../core/pipeline/loop-format.ts";
import type { ModelOperation } from "../../../core/pipeline/model.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import { andThen, type MaybePromise } from "../../../core/pipeline/verdict.ts";
import { perRuntime } from "../../../core/runtime-state.ts";
import { TextCache } from "../../../core/text-cache.ts";
import { SessionMap } from "../../../storage/sessions/map.ts";
import type { SessionStore } from "../../../storage/sessions/store.ts";
import { conversationOf, RecentSet } from "../../conversations/conversation.ts";
import { repliesOf, storedResponseId } from "../../conversations/reply.ts";
import { transcriptsOf, turnsOf } from "../../conversations/transcript.ts";

const LIST = "taint:1:replies";
const MAX_REPLIES = 20_000;
/** A word that may say where an effect lands: an address, a path or a number. */
const IDENTIFIER = /[^\s"'`<>()[\]{},;*]{6,200}/g;

/** The part of a history's past that Belay did not see. */
export interface Unseen {
  /** What the assistant wrote then. */
  readonly texts: readonly string[];
  /** The provider keeps those turns, so not even their texts are known. */
  readonly isHidden: boolean;
}

const knownOf = perRuntime(
  () => new SessionMap(() => ({ digests: new RecentSet(MAX_REPLIES), fetched: 0, missing: new Set<string>() })),
);

function identifiersIn(text: string): string[] {
  return (text.toLowerCase().match(IDENTIFIER) ?? []).flatMap((word) => {
    const trimmed = word.replace(/[.!?:]{1,3}$/, "");
    return /[@./\d]/.test(trimmed) ? trimmed : [];
  });
}

export class Replies {
  private readonly store: SessionStore;
  private readonly identifiers = new TextCache(identifiersIn, 500_000);

  constructor(store: SessionStore) {
    this.store = store;
  }

  unseenIn(call: ModelOperation): MaybePromise<Unseen> {
    const transcripts = transcriptsOf(call.runtime);
    const turns = turnsOf(call.messages);
    // The turn that is under way shows what its tools returned.
    const replies = turns.filter((turn) => turn.reply !== "" && !(turn === turns.at(-1) && turn.calls !== ""));
    const { previousId, conversationId } = call.request;
    // A provider's conversation may be new, and so have no past.
    const responseId = previousId === conversationId ? undefined : previousId;
    if (replies.length === 0 && responseId === undefined) return { texts: [], isHidden: false };
    const digests = this.digestsOf(call);
    const isSeen = (text: string): boolean => {
      const digest = transcripts.digestOf(text);
      return digests.has(digest) && Boolean(digests.add(digest));
    };
    const find = (): Unseen => ({
      texts: replies.map(({ reply }) => reply).filter((reply) => !isSeen(reply)),
      isHidden: responseId !== undefined && !isSeen(responseId),
    });
    const unseen = find();
    if (call.sessionId === undefined || (unseen.texts.length === 0 && !unseen.isHidden)) return unseen;
    // A reply is stored before the app gets it, so one that the store lacked once will not turn up later.
    const known = knownOf(call.runtime).get(call);
    const sought = [...unseen.texts, ...(unseen.isHidden ? [responseId as string] : [])].map((text) =>
      transcripts.digestOf(text),
    );
    if (sought.every((digest) => known.missing.has(digest))) return unseen;
    return andThen(this.fetch(call), () => {
      known.missing = new Set(sought);
      return find();
    });
  }

  /** A reply that passes on what an unseen turn said is no better known than that turn. */
  note(call: ModelOperation, rulings: Rulings | undefined, unseen: Unseen): MaybePromise<unknown> {
    if (unseen.isHidden) return undefined;
    const soFar = turnsOf(call.messages).at(-1)?.reply ?? "";
    const texts = repliesOf(call, rulings)
      .flatMap(({ text }) => (text === "" ? [] : [text, soFar + text]))
      .filter((text) => !this.repeatsIdentifier(text, unseen.texts));
    const responseId = storedResponseId(call);
    if (responseId !== undefined) texts.push(responseId);
    const digests = this.digestsOf(call);
    const fresh = new Set(texts.map((text) => transcriptsOf(call.runtime).digestOf(text)));
    for (const digest of fresh) digests.add(digest);
    if (call.sessionId === undefined || fresh.size === 0) return undefined;
    return this.store.append(call, LIST, [...fresh].join(" "));
  }

  private repeatsIdentifier(reply: string, texts: readonly string[]): boolean {
    const inReply = new Set(texts.length > 0 ? identifiersIn(reply) : []);
    return inReply.size > 0 && texts.some((text) => this.identifiers.get(text).some((word) => inReply.has(word)));
  }

  private digestsOf(call: Operation): Set<string> {
    return conversationOf(call)?.verified ?? knownOf(call.runtime).get(call).digests;
  }

  private fetch(call: Operation): MaybePromise<void> {
    const known = knownOf(call.runtime).get(call);
    const from = known.fetched;
    return andThen(this.store.list(call, LIST, from), (items) => {
      known.fetched = from + items.length;
      for (const item of items) for (const digest of item.split(" ")) known.digests.add(digest);
    });
  }
}
