import { randomBytes } from "node:crypto";
import type { Operation } from "../../core/pipeline/operation.ts";
import { perRuntime } from "../../core/runtime-state.ts";
import type { Past } from "./past.ts";

/** A set that keeps only its newest members, since one WebSocket may live for weeks. */
export class RecentSet extends Set<string> {
  private readonly limit: number;

  constructor(limit: number) {
    super();
    this.limit = limit;
  }

  override add(member: string): this {
    this.delete(member);
    super.add(member);
    // In batches, since finding a Set's oldest member is slow right after many deletions.
    if (this.size > this.limit * 1.25) for (const old of [...this].slice(0, -this.limit)) this.delete(old);
    return this;
  }
}

export interface Reply {
  /** The keys that a later history may lead to, and those of the provider's own ids. */
  readonly guessedKeys: readonly string[];
  readonly certainKeys: readonly string[];
  readonly turns: number;
  past?: Past;
}

/** The part of a conversation that one run or request plays, with what it has inherited from the earlier parts. */
export class Conversation {
  private writerId: string | undefined;
  /** The part of each of its counts that is inherited. */
  readonly inherited = new Map<string, number>();
  readonly untrusted = new Set<string>();
  readonly trusted = new RecentSet(200);
  readonly verified = new RecentSet(200);
  /** Keys whose past it already has, since it has read or written them. */
  readonly known = new RecentSet(200);
  /** The latest reply to its longest history. Whatever it does afterwards is added to that reply's record. */
  reply: Reply | undefined;
  /** The calls that a framework has stopped to ask a person about. It resumes with them, before any history is sent. */
  paused: Reply | undefined;
  hasSentHistory = false;
  /** Why its past could not be looked up. */
  failure: { readonly error: unknown } | undefined;
  /** Whether its client sends only the latest turns. */
  isWindow = false;

  get writer(): string {
    this.writerId ??= randomBytes(9).toString("base64url");
    return this.writerId;
  }

  /** Only what the provider itself has stored is certain enough to vouch. */
  inheritTexts({ untrusted, trusted, verified }: Past, isCertain: boolean): void {
    for (const key of untrusted) this.untrusted.add(key);
    for (const digest of verified) this.verified.add(digest);
    if (isCertain) for (const key of trusted) this.trusted.add(key);
  }
}

const conversationsOf = perRuntime(() => new WeakMap<object, Map<string, Conversation>>());

/** Nothing where the state already outlasts a turn: under a session id, and in a script's calls outside any run. */
export function conversationOf(operation: Operation): Conversation | undefined {
  const { sessionOwner, sessionKey, runtime } = operation;
  if (!sessionOwner) return undefined;
  const conversations = conversationsOf(runtime);
  const byKey = conversations.get(sessionOwner) ?? new Map<string, Conversation>();
  if (!byKey.has(sessionKey)) conversations.set(sessionOwner, byKey.set(sessionKey, new Conversation()));
  return byKey.get(sessionKey);
}
