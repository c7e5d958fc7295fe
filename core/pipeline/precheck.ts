import { currentOperation } from "../runtime.ts";
import { PrivateTracing } from "../tracing/private-tracing.ts";
import { noteDeniedAhead } from "./denied-ahead.ts";
import type { GuardDefinition } from "./guard.ts";
import { OpenOperations } from "./open-operations.ts";
import { ToolOperation } from "./tool.ts";
import type { ToolCall } from "./tool-call.ts";
import type { Decision } from "./verdict.ts";

const STAGES = ["arguments", "rules", "precheck"] as const;

/** A call that is only tried. Its span goes nowhere, and no guard is told that it started or ended. */
class Trial extends ToolOperation {
  override activate(guard: GuardDefinition): void {
    this.gate.activeGuards.push(guard);
  }

  async denial(): Promise<Decision | undefined> {
    const { gate } = this;
    const replace = (value: unknown): void => {
      this.arguments = value;
    };
    gate.takesAsks = true;
    for (const stage of STAGES) {
      const pick = (guard: GuardDefinition) => (gate.enforces(guard) ? guard.tool?.[stage] : undefined);
      const stop = await gate.pass<ToolOperation>(this, pick, stage === "arguments" ? replace : undefined);
      if (stop?.verdict.action === "deny") return stop;
    }
    return undefined;
  }
}

/**
 * For a framework that is about to ask a person about a call: answers whether the policy denies it anyway. Nothing is
 * counted or recorded. If so, the framework can send the call straight to its gate, which will refuse it.
 * `given` is a denial that the call gets if the policy has none.
 */
export async function isDeniedAhead(
  call: Pick<ToolCall, "name" | "arguments" | "callId">,
  given?: Decision,
): Promise<boolean> {
  const run = currentOperation();
  if (!run) return false;
  const unrecorded = { tracing: new PrivateTracing(), openOperations: new OpenOperations(), recorder: undefined };
  const trial = new Trial({ ...call, layer: "precheck", isTrial: true, runtime: { ...run.runtime, ...unrecorded } });
  const denial = (await trial.denial()) ?? given;
  noteDeniedAhead(run, trial, denial);
  return denial !== undefined;
}
