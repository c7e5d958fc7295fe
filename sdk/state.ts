import { currentIdentity } from "../core/runtime.ts";
import { type RunState, type Snapshot, StatefulRun } from "../guards/effects/state/run.ts";
import { SavedValues } from "../guards/effects/state/saved.ts";
import type { Policy } from "../guards/policy.ts";
import { perPolicy } from "./per-policy.ts";
import { currentPolicy } from "./policy.ts";

const snapshots = perPolicy((policy: Policy) => new SavedValues<Snapshot<unknown>>(policy, "state_flush"));
const conversations = perPolicy((policy: Policy) => new SavedValues<unknown[]>(policy, "memory"));

/**
 * The last snapshot of a run, or undefined if it has none.
 *
 * @example
 * const snapshot = await loadState("import-7");
 * if (snapshot?.status === "aborted") console.log(snapshot.reason, snapshot.state);
 */
export async function loadState<State = Record<string, unknown>>(runId: string): Promise<Snapshot<State> | undefined> {
  return (await snapshots().get(runId)) as Snapshot<State> | undefined;
}

/**
 * Runs `work` with state that is saved as it is recorded, and on cancel, disconnect, error or completion. A run whose
 * id has a snapshot resumes from it. The id is also the session's, unless there is one already.
 *
 * @example
 * await withState<{ done: number }>("import-7", async (run) => {
 *   for (let row = run.state.done ?? 0; row < rows.length; row++) {
 *     await importRow(rows[row]);
 *     run.record({ done: row + 1 });
 *   }
 * });
 */
export async function withState<State = Record<string, unknown>, Result = unknown>(
  runId: string,
  work: (run: RunState<State>) => Result,
  { signal }: { signal?: AbortSignal } = {},
): Promise<Awaited<Result>> {
  const saved = snapshots() as SavedValues<Snapshot<State>>;
  const run = new StatefulRun(runId, saved, await saved.get(runId), currentPolicy().rules.state_flush);
  return await run.run(() => work(run), signal);
}

export interface ConversationMemory {
  /** An empty list for a conversation that has none saved. */
  get<Message = unknown>(sessionId: string): Promise<Message[]>;
  set(sessionId: string, messages: readonly unknown[]): Promise<void>;
  clear(sessionId: string): Promise<void>;
}

/**
 * Conversations by session id, in the ledger's store unless the policy's `memory` names another.
 *
 * @example
 * const messages = [...(await memory.get("thread-7")), { role: "user", content: question }];
 * await memory.set("thread-7", messages);
 */
export const memory: ConversationMemory = {
  async get<Message>(sessionId: string) {
    return ((await conversations().get(sessionId)) ?? []) as Message[];
  },
  async set(sessionId, messages) {
    if (!Array.isArray(messages)) throw new TypeError("memory.set takes a session id and a list of messages.");
    await conversations().set(sessionId, messages, currentIdentity());
  },
  async clear(sessionId) {
    await conversations().clear(sessionId);
  },
};
