import { ATTR_TASK_NAME } from "../../../core/attributes.ts";
import { Operation } from "../../../core/pipeline/operation.ts";
import type { ToolOutcome } from "../../../core/pipeline/tool-call.ts";
import { Attempt } from "./attempt.ts";
import type { Ledgered } from "./settings.ts";

export interface TaskCall {
  readonly name: string;
  readonly arguments: unknown;
  readonly taskId?: string;
  readonly signal?: AbortSignal;
}

/** A whole job that runs at most once. The rules for tools apply to the tools inside it, and not to it. */
export class TaskOperation extends Operation {
  readonly call: TaskCall;
  result: unknown;
  outcome: ToolOutcome | undefined;

  constructor(call: TaskCall) {
    super("task", `task ${call.name}`, {});
    this.call = call;
    this.start({ [ATTR_TASK_NAME]: call.name });
  }

  async run(work: () => unknown, ledgered: Ledgered | undefined): Promise<unknown> {
    const { name, arguments: args, taskId } = this.call;
    const subject = { operation: this, name, arguments: args, explicitId: taskId, idFrom: ledgered?.idFrom };
    const attempt = ledgered && new Attempt(subject, ledgered);
    const outcome = (await this.admit(attempt)) ?? (await this.execute(work));
    this.outcome = outcome;
    await attempt?.settle(outcome);
    if (outcome.status === "denied")
      throw this.veto(`Belay blocked the task ${name}; it did not run.`, outcome.decision);
    if ("error" in outcome) {
      this.fail(outcome.error);
      throw outcome.error;
    }
    this.result = outcome.result;
    this.end();
    return this.result;
  }

  private async admit(attempt: Attempt | undefined): Promise<ToolOutcome | undefined> {
    const refusal = await this.gate.pass<Operation>(this, (guard) => guard.task);
    if (refusal) return { status: "denied", decision: refusal };
    const { signal } = this.call;
    const verdict = (await attempt?.lookUp(signal)) ?? (await attempt?.begin());
    if (!verdict) return signal?.aborted ? { status: "aborted", error: signal.reason } : undefined;
    const decision = this.gate.enforce({ guard: "ledger", verdict });
    return verdict.action === "replay"
      ? { status: "replayed", result: verdict.result }
      : { status: "denied", decision };
  }

  private async execute(work: () => unknown): Promise<ToolOutcome> {
    try {
      return { status: "returned", result: await this.enter(work) };
    } catch (error) {
      return { status: "threw", error };
    }
  }
}
