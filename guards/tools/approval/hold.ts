import { randomUUID } from "node:crypto";
import { trace } from "@opentelemetry/api";
import { ATTR_APPROVAL_BY, ATTR_APPROVAL_ID, ATTR_APPROVAL_STATUS } from "../../../core/attributes.ts";
import { canonical } from "../../../core/canonical.ts";
import { digest } from "../../../core/digest.ts";
import { errorMessage, errorType, warnOnce } from "../../../core/log.ts";
import type { ToolOperation } from "../../../core/pipeline/tool.ts";
import { type Decision, type Denial, deny, recordedReason, unapproved } from "../../../core/pipeline/verdict.ts";
import { redact } from "../../../core/redaction/index.ts";
import { envText } from "../../../core/settings.ts";
import { guardedCall } from "../../custom/answers.ts";
import type { ApprovalStore, OpenRequest } from "./store.ts";
import type { ApprovalState, ApprovalStatus } from "./wire.ts";

/** However short the wait, a store gets this long to take the request. */
const MIN_OPEN_MS = 5000;

const NOT_AGAIN = "Do not repeat the call; tell the user.";
const LATER =
  "It was not refused. Tell the user that it is waiting for a person, and do not try another way. " +
  "Once it is decided, make the same call again with the same arguments.";

export interface Terms {
  /** Whose calls may use the decision. With none, it serves this call alone. */
  readonly owner: readonly unknown[] | undefined;
  /** In seconds, as is `timeout`. */
  readonly wait: number | undefined;
  readonly timeout: number;
}

/** Runs `work` with a signal that aborts at `deadline`, or with one of `others`. */
async function until<Result>(
  deadline: number,
  others: readonly (AbortSignal | undefined)[],
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  // Not AbortSignal.any: Node keeps such a signal, and all that its listeners hold, until it aborts.
  const over = new AbortController();
  const stop = (): void => over.abort();
  const timer = setTimeout(stop, Math.max(0, deadline - Date.now()));
  for (const other of others) {
    if (other?.aborted) stop();
    other?.addEventListener("abort", stop);
  }
  try {
    return await work(over.signal);
  } finally {
    clearTimeout(timer);
    for (const other of others) other?.removeEventListener("abort", stop);
  }
}

/** One call's wait for a decision. */
export class Hold {
  private readonly call: ToolOperation;
  private readonly store: ApprovalStore;
  private readonly terms: Terms;
  private readonly asks: readonly Decision[];
  private request: OpenRequest | undefined;
  private mayHaveUsed = false;

  constructor(call: ToolOperation, store: ApprovalStore, terms: Terms) {
    this.call = call;
    this.store = store;
    this.terms = terms;
    this.asks = call.gate.asks;
  }

  /** Answers nothing if the call is approved. */
  async decide(): Promise<Denial | undefined> {
    const { call } = this;
    const asked = canonical(call.arguments);
    let denial: Denial | undefined;
    try {
      denial = await (call.runtime.stops?.watching(call, (stopped) => this.obtain(stopped)) ?? this.obtain());
    } catch (error) {
      if (call.call.signal?.aborted) return this.refuse("withdrawn", "the caller stopped waiting");
      warnOnce(`could not ask for approval: ${errorMessage(error)}`);
      await this.request?.leave().catch(() => {});
      return this.refuse("denied", `asking for it failed (${errorType(error)})`);
    }
    if (denial) return denial;
    if (canonical(call.arguments) !== asked) return deny("the arguments changed after approval was asked for");
    call.approve();
    return undefined;
  }

  /** For a call that did not run after all. */
  async giveBack(): Promise<void> {
    if (this.mayHaveUsed) await this.request?.release();
  }

  private async obtain(stopped?: AbortSignal): Promise<Denial | undefined> {
    const { owner, wait, timeout } = this.terms;
    const { signal } = this.call.call;
    // An app that began this call after its client had gone is working in the background, and waits itself.
    const { serverRequest } = this.call;
    const client = owner && serverRequest && !serverRequest.ended ? serverRequest.signal : undefined;
    const waitEnds = Date.now() + (wait ?? Infinity) * 1000;
    while (true) {
      signal?.throwIfAborted();
      const request = await this.open(waitEnds);
      // A call with no `wait` of its own, or with one as long, sees the request out.
      const seesOut = wait === undefined || wait >= timeout || waitEnds >= request.expiresAt;
      const state = await until(seesOut ? request.expiresAt : waitEnds, [signal, client, stopped], (over) =>
        request.decision(over),
      );
      if (stopped?.aborted) return this.halt(request);
      if (signal?.aborted || (state.status === "pending" && (!seesOut || client?.aborted))) return this.leave(request);
      if (state.status === "denied") {
        await request.use();
        return this.refuse("denied", "it was refused", state);
      }
      if (state.status !== "approved" && state.status !== "used") {
        return this.refuse("expired", `nobody approved it within ${timeout} s`);
      }
      this.mayHaveUsed = state.status === "approved";
      if (this.mayHaveUsed && (await request.use())) return this.record("approved", state);
      if (wait !== undefined)
        return this.refuse("used", "an identical call has used the approval", { ...state, note: null });
    }
  }

  private async open(waitEnds: number): Promise<OpenRequest> {
    const { call, terms } = this;
    const id = randomUUID();
    const { traceId, spanId } = trace.getSpanContext(call.context) ?? {};
    const held = {
      ...guardedCall(call),
      id,
      // With no secret in it, whoever reads the store can test guesses at a masked argument.
      digest: digest([envText("BELAY_SESSION_SECRET"), terms.owner ?? id, call.toolName, call.arguments]),
      reasons: this.asks.map(({ verdict }) => recordedReason(verdict)),
      traceId,
      spanId,
      expiresAt: Date.now() + terms.timeout * 1000,
    };
    const deadline = Math.max(
      Math.min(waitEnds, held.expiresAt),
      Date.now() + Math.min(MIN_OPEN_MS, terms.timeout * 1000),
    );
    this.request = await until(deadline, [call.call.signal], (signal) => this.store.open(held, signal));
    this.record("pending");
    return this.request;
  }

  private async leave(request: OpenRequest): Promise<Denial> {
    // If the store does not hear of it, it finds by itself that nobody waits.
    if (!this.terms.owner) {
      await request.withdraw().catch(() => {});
      return this.refuse("withdrawn", "the caller stopped waiting");
    }
    await request.leave().catch(() => {});
    const { verdict } = this.asks[0] as Decision;
    return { ...unapproved(verdict, `approval ${request.id} is pending`, LATER), approvalId: request.id };
  }

  private async halt(request: OpenRequest): Promise<Denial> {
    this.call.stopped((this.call.outer ?? this.call).gate);
    await request.withdraw().catch(() => {});
    return this.refuse("withdrawn", "an operator stopped the call");
  }

  private refuse(status: ApprovalStatus, why: string, state?: ApprovalState): Denial {
    this.record(status, state);
    return unapproved((this.asks[0] as Decision).verdict, why, state?.note ?? NOT_AGAIN);
  }

  private record(status: ApprovalStatus, state?: ApprovalState): undefined {
    (this.call.outer ?? this.call).setAttributes({
      [ATTR_APPROVAL_ID]: this.request?.id,
      [ATTR_APPROVAL_STATUS]: status,
      [ATTR_APPROVAL_BY]: state?.decided_by ? redact(state.decided_by) : undefined,
    });
  }
}
