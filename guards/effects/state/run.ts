import { captureText } from "../../../core/capture/value.ts";
import { errorMessage, reportFault } from "../../../core/log.ts";
import { Operation } from "../../../core/pipeline/operation.ts";
import type { MaybePromise } from "../../../core/pipeline/verdict.ts";
import { currentIdentity } from "../../../core/runtime.ts";
import type { PolicyRules } from "../../schema.ts";
import type { SavedValues } from "./saved.ts";

const MAX_ERROR_CHARS = 2000;

export interface Snapshot<State = Record<string, unknown>> {
  readonly runId: string;
  readonly status: "in-progress" | "completed" | "aborted" | "error";
  readonly reason?: "cancel" | "disconnect" | "error";
  readonly error?: string;
  readonly state: Partial<State>;
  /** Epoch milliseconds. */
  readonly updatedAt: number;
}

type Ending = Pick<Snapshot, "status" | "reason" | "error">;

export interface RunState<State = Record<string, unknown>> {
  /** What was saved under this id before, and all that has been recorded since. */
  readonly state: Readonly<Partial<State>>;
  /** The snapshot that this run took up, unless it is the first. */
  readonly resumed: Snapshot<State> | undefined;
  /** Merges the patch's keys into the state, and saves in the background. */
  record(patch: Partial<State>): void;
  /** Resolves once the state is durable. */
  flush(): Promise<void>;
  /** Saves the state as that of a run whose client went away. */
  disconnect(): Promise<void>;
}

export class StatefulRun<State> implements RunState<State> {
  state: Partial<State>;
  readonly resumed: Snapshot<State> | undefined;
  private readonly runId: string;
  private readonly saved: SavedValues<Snapshot<State>>;
  private readonly rules: PolicyRules["state_flush"];
  /** Taken at the start, since an exit saves from outside the session. */
  private readonly owner = currentIdentity();
  private ending: Ending = { status: "in-progress" };
  private writing: Promise<void> | undefined;
  private queued: Promise<void> | undefined;

  constructor(
    runId: string,
    saved: SavedValues<Snapshot<State>>,
    resumed: Snapshot<State> | undefined,
    rules: PolicyRules["state_flush"],
  ) {
    this.runId = runId;
    this.saved = saved;
    this.resumed = resumed;
    this.rules = rules;
    this.state = { ...resumed?.state };
  }

  record(patch: Partial<State>): void {
    this.state = { ...this.state, ...patch };
    if (this.savesOn("record")) void this.flushQuietly();
  }

  async flush(): Promise<void> {
    await this.save();
  }

  async disconnect(): Promise<void> {
    this.ending = { status: "aborted", reason: "disconnect" };
    if (this.savesOn("disconnect")) await this.flush();
  }

  /** Runs the work in the session of the run's id, and saves how it ended. */
  async run<Result>(work: () => Result, signal: AbortSignal | undefined): Promise<Awaited<Result>> {
    const operation = new Operation("other", "run", { sessionId: this.runId }).start({});
    const cancel = (): unknown => this.stop({ status: "aborted", reason: "cancel" });
    let over = false;
    // An exit or a signal ends the operation while the work is still going.
    const interrupt = (): void => {
      cancel();
      this.saved.flushSync();
    };
    operation.activate({ name: "state_flush", ended: () => over || interrupt() });
    signal?.addEventListener("abort", cancel);
    try {
      signal?.throwIfAborted();
      const result = await operation.enter(work);
      if (this.ending.reason !== "disconnect" && !signal?.aborted) this.ending = { status: "completed" };
      if (this.rules?.flush_on_complete ?? true) await this.flush();
      over = true;
      operation.end();
      return result;
    } catch (error) {
      over = true;
      if (signal?.aborted || (error as Error | undefined)?.name === "AbortError") await cancel();
      else
        await this.stop({ status: "error", reason: "error", error: captureText(errorMessage(error), MAX_ERROR_CHARS) });
      operation.fail(error);
      throw error;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  private savesOn(event: "record" | NonNullable<Ending["reason"]>): boolean {
    return this.rules?.flush_on?.includes(event) ?? true;
  }

  /** A disconnect is the cause of whatever follows it, so it stays the reason. */
  private async stop(ending: Ending): Promise<void> {
    if (this.ending.reason !== "disconnect") this.ending = ending;
    if (this.savesOn(this.ending.reason ?? "error")) await this.flushQuietly();
  }

  /** Where the app awaits nothing, or has an error of its own to see. */
  private flushQuietly(): Promise<void> {
    return this.flush().catch((error: unknown) => reportFault("save a run's state", error));
  }

  /** One write at a time, and all that is recorded meanwhile goes in the next. */
  private save(): MaybePromise<void> {
    if (this.writing) {
      const next = (): MaybePromise<void> => {
        this.queued = undefined;
        return this.save();
      };
      this.queued ??= this.writing.then(next, next);
      return this.queued;
    }
    const { runId, ending, state } = this;
    const written = this.saved.set(runId, { runId, ...ending, state, updatedAt: Date.now() }, this.owner);
    if (!(written instanceof Promise)) return undefined;
    this.writing = written.finally(() => {
      this.writing = undefined;
    });
    return this.writing;
  }
}
