/**
 * Recognises a conversation that has no session id, from its history. Each reply is recorded under digests of the
 * history that ends in it. A later request starts from a copy of that record, so two that continue one history never
 * meet, and no request's own session key changes.
 */
import { isDeepStrictEqual } from "node:util";
import { ownerOf } from "../../core/identity.ts";
import { beginsTurn } from "../../core/messages.ts";
import { defineGuard, type Guard } from "../../core/pipeline/guard.ts";
import type { Rulings } from "../../core/pipeline/loop-format.ts";
import type { ModelOperation } from "../../core/pipeline/model.ts";
import type { Operation } from "../../core/pipeline/operation.ts";
import type { ToolOperation } from "../../core/pipeline/tool.ts";
import { allDone, andThen, type MaybePromise } from "../../core/pipeline/verdict.ts";
import type { Mode } from "../../core/settings.ts";
import { infersSinks } from "../content/taint/inference.ts";
import { BEGAN_COUNTER } from "../limits/budget/index.ts";
import type { Policy } from "../policy.ts";
import { conversationStore, localSessionsOf } from "../session-store.ts";
import { type Conversation, conversationOf, type Reply } from "./conversation.ts";
import { type Past, readPast, withPast } from "./past.ts";
import { providerRequest, repliesOf, storedResponseId } from "./reply.ts";
import { callsOf, type Key, keyOf, type Turn, transcriptsOf, turnsOf } from "./transcript.ts";

/** A conversation with a suspect passage is recorded at every reply, so one of its surest keys finds it. */
const MAX_SUSPECT_KEYS = 5;

function isNeeded({ rules }: Policy): boolean {
  const tools = Object.values(rules.tools ?? {});
  return Boolean(
    rules.budget || rules.taint?.strict || tools.some((each) => each.sink?.length || each.max_calls !== undefined),
  );
}

/** Goes after the guards whose state it records. */
export function conversationGuard(policy: Policy, mode?: Mode): Guard | undefined {
  const followsAll = isNeeded(policy);
  if ((!followsAll && !infersSinks(policy, mode)) || policy.remote) return undefined;
  const store = conversationStore(policy);
  const sessions = localSessionsOf(policy);
  const transcripts = transcriptsOf(policy);
  const histories = new WeakMap<ModelOperation, readonly Turn[]>();
  const lookedUp = new WeakSet<Conversation>();
  const keyOfId = (call: Operation, id: string): string => keyOf(ownerOf(call.identity), ["id", id]);
  const keyOfCall = ({ identity, toolName }: ToolOperation, id: string): string =>
    keyOf(ownerOf(identity), ["call", toolName, id]);

  function inherit(call: Operation, conversation: Conversation, { counters }: Past): void {
    for (const [name, count] of Object.entries(counters)) {
      const more = count - (conversation.inherited.get(name) ?? 0);
      if (more <= 0) continue;
      sessions.add(call, name, more);
      conversation.inherited.set(name, count);
    }
  }

  function readFirst(call: Operation, conversation: Conversation, keys: Iterator<Key>): MaybePromise<void> {
    const next = keys.next();
    if (next.done) return undefined;
    const { key, isWindow = false, isCertain = false } = next.value;
    if (conversation.known.has(key)) return undefined;
    return andThen(store.get(key), (text) => {
      if (text === undefined) return readFirst(call, conversation, keys);
      const past = readPast(text);
      conversation.known.add(key);
      conversation.isWindow ||= isWindow;
      conversation.inheritTexts(past, isCertain);
      return inherit(call, conversation, past);
    });
  }

  function recognise(layer: ModelOperation): MaybePromise<void> {
    const call = layer.outermost;
    const conversation = conversationOf(call);
    if (!conversation) return undefined;
    conversation.hasSentHistory = true;
    conversation.paused = undefined;
    const { previousId } = layer.request;
    if (previousId !== undefined)
      return readFirst(call, conversation, [{ key: keyOfId(call, previousId), isCertain: true }].values());
    if (histories.has(call) || layer.messages.length === 0) return undefined;
    const turns = turnsOf(layer.messages);
    histories.set(call, turns);
    return readFirst(call, conversation, transcripts.keysToRead(turns, ownerOf(call.identity)));
  }

  /** Only a history that has lost its tool results needs to be told of the suspect passages in them. */
  function recogniseIfPruned(layer: ModelOperation): MaybePromise<void> {
    const call = layer.outermost;
    const conversation = conversationOf(call);
    if (!conversation || lookedUp.has(conversation)) return undefined;
    const { previousId } = layer.request;
    const past = layer.messages.slice(0, Math.max(0, layer.messages.findLastIndex(beginsTurn)));
    if (previousId === undefined && (!past.some(({ role }) => role === "assistant") || past.some(callsOf)))
      return undefined;
    lookedUp.add(conversation);
    const keys: Key[] = previousId === undefined ? [] : [{ key: keyOfId(call, previousId), isCertain: true }];
    for (const key of previousId === undefined
      ? transcripts.keysToRead(turnsOf(layer.messages), ownerOf(call.identity))
      : []) {
      if (keys.push(key) >= MAX_SUSPECT_KEYS) break;
    }
    const read = readFirst(call, conversation, keys.values());
    // The model may still answer. Its tool calls are what cannot be judged.
    return read instanceof Promise
      ? read.catch((error: unknown) => void Object.assign(conversation, { failure: { error } }))
      : read;
  }

  function noteReplyIfSuspect(call: ModelOperation, rulings?: Rulings): MaybePromise<void> {
    if (!conversationOf(call)?.untrusted.size) return undefined;
    histories.set(call, turnsOf(call.messages));
    return noteReply(call, rulings);
  }

  function record(operation: Operation, conversation: Conversation, reply: Reply | undefined): MaybePromise<void> {
    if (!reply) return undefined;
    // When a session began is no count, and the earliest of several would cut the others short.
    const counters = [...sessions.counters(operation)].filter(([name]) => !name.endsWith(BEGAN_COUNTER));
    const past: Past = {
      counters: Object.fromEntries(counters),
      untrusted: [...conversation.untrusted],
      trusted: [...conversation.trusted],
      verified: [...conversation.verified],
    };
    if (isDeepStrictEqual(past, reply.past)) return undefined;
    reply.past = past;
    const write = (key: string, change: (text: string | undefined) => string): MaybePromise<void> => {
      conversation.known.add(key);
      return store.update(key, sessions.ttlMs, change, operation.identity);
    };
    // A write that is tried again takes the latest past, so that it cannot undo a later one.
    const latest = (): Past => reply.past as Past;
    return allDone([
      ...reply.guessedKeys.map((key) =>
        write(key, (text) => withPast(text, conversation.writer, { ...latest(), trusted: [] })),
      ),
      ...reply.certainKeys.map((key) => write(key, () => withPast(undefined, conversation.writer, latest()))),
    ]);
  }

  function noteReply(call: ModelOperation, rulings?: Rulings): MaybePromise<void> {
    const conversation = conversationOf(call);
    if (!conversation) return undefined;
    const { continues, conversationId } = providerRequest(call);
    const turns = histories.get(call) ?? [];
    const owner = ownerOf(call.identity);
    const choices = continues ? [] : repliesOf(call, rulings);
    const reply = {
      guessedKeys: choices.flatMap((choice) => transcripts.keysToWrite(turns, choice, owner, conversation.isWindow)),
      certainKeys: [storedResponseId(call), conversationId].flatMap((id) => (id ? keyOfId(call, id) : [])),
      turns: turns.length,
    };
    // A call with a shorter history, such as one for a title, is a side call, and its cost goes to the main reply.
    const main = conversation.reply;
    const isSideCall = main !== undefined && !continues && reply.turns < main.turns;
    if (!isSideCall) conversation.reply = reply;
    return allDone([record(call, conversation, reply), isSideCall && record(call, conversation, main)]);
  }

  function settle(call: Operation): MaybePromise<void> {
    const conversation = conversationOf(call);
    return (
      conversation && allDone([conversation.reply, conversation.paused].map((each) => record(call, conversation, each)))
    );
  }

  function notePause(call: ToolOperation): MaybePromise<undefined> {
    const { callId } = call.call;
    const conversation = conversationOf(call);
    if (!conversation || callId === undefined) return undefined;
    const guessedKeys = [...(conversation.paused?.guessedKeys ?? []), keyOfCall(call, callId)];
    conversation.paused = { guessedKeys, certainKeys: [], turns: 0 };
    return andThen(record(call, conversation, conversation.paused), () => undefined);
  }

  /** Only the counts: the pre-check has traced the call's values, and no history is here to vouch for them again. */
  function resume(call: ToolOperation): MaybePromise<undefined> {
    const { callId } = call.call;
    const conversation = callId === undefined ? undefined : conversationOf(call);
    if (!conversation || conversation.hasSentHistory) return undefined;
    return andThen(store.get(keyOfCall(call, callId as string)), (text) => {
      if (text !== undefined) inherit(call, conversation, readPast(text));
      return undefined;
    });
  }

  if (!followsAll)
    return defineGuard({
      name: "conversation",
      passive: true,
      model: { shape: recogniseIfPruned, answered: noteReplyIfSuspect },
    });
  return defineGuard({
    name: "conversation",
    passive: true,
    model: { shape: recognise, answered: noteReply },
    tool: { rules: resume, precheck: notePause, settle },
    ended(operation) {
      // The client keeps as much of a stream as it got.
      const call = operation as ModelOperation;
      if (call.kind === "model" && call.request.stream && call.response?.messages.some((each) => !each.finish_reason))
        void noteReply(call);
    },
  });
}
