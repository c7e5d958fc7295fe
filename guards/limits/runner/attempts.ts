import { setTimeout as sleep } from "node:timers/promises";
import { ConfigurationError, VetoError } from "../../../core/errors.ts";
import { warnOnce } from "../../../core/log.ts";
import { defineGuard, type Guard, type GuardDefinition } from "../../../core/pipeline/guard.ts";
import type { ToolOperation } from "../../../core/pipeline/tool.ts";
import { byToolName } from "../../../policy/tool-rules.ts";
import type { Policy } from "../../policy.ts";
import type { ToolRules } from "../../schema.ts";

const DEFAULT_OUTPUT_ATTEMPTS = 3;
const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 5000;

/**
 * A tool did not finish within its `timeout`. It cannot be stopped from outside, so it may yet take effect.
 *
 * @example
 * await search(query).catch((error) => (error instanceof ToolTimeoutError ? [] : Promise.reject(error)));
 */
export class ToolTimeoutError extends Error {
  override readonly name = "ToolTimeoutError";
}

interface Plan {
  readonly seconds: number;
  readonly safeToRepeat: boolean;
  readonly retries: number;
  readonly outputRetries: number;
  /** A bad result would be tried again, if only the policy said that this is safe. */
  readonly lacksEffect: boolean;
  isMisfit(result: unknown): boolean;
}

function isSafeToRepeat(entries: readonly ToolRules[]): boolean {
  const effects = entries.flatMap(({ effect }) => effect ?? []);
  // To serve a tool from a cache is to say that it only reads.
  const cached = entries.some((rules) => rules.protect);
  return effects.length > 0 ? !effects.includes("irreversible") : cached && !entries.some(({ ledger }) => ledger);
}

function restrictionsOf({ timeout, effect, ledger }: ToolRules): ToolRules {
  return { timeout, ledger, effect: effect === "irreversible" ? effect : undefined };
}

function planOf(entries: readonly ToolRules[], outputAttempts: number): Plan {
  const safeToRepeat = isSafeToRepeat(entries);
  const shapes = entries.flatMap(({ bounded }) => bounded?.output_schema ?? []);
  const retries = entries.flatMap((rules) => rules.retries ?? []);
  return {
    seconds: Math.min(...entries.map(({ timeout }) => timeout ?? Infinity)),
    safeToRepeat,
    retries: safeToRepeat && retries.length > 0 ? Math.min(...retries) : 0,
    outputRetries: safeToRepeat ? outputAttempts - 1 : 0,
    lacksEffect: !safeToRepeat && outputAttempts > 1 && !entries.some(({ effect, ledger }) => effect || ledger),
    isMisfit(result) {
      try {
        return shapes.some((shape) => shape.problems(result));
      } catch {
        // The tool has not failed. The check of its result will meet the same error, and withhold it.
        return false;
      }
    },
  };
}

async function inTime(call: ToolOperation, run: () => Promise<unknown>, plan: Plan): Promise<unknown> {
  if (plan.seconds === Infinity) return run();
  const warning = plan.safeToRepeat ? "" : " It may still take effect, so check before you repeat it.";
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    const message = `${call.toolName} did not finish within ${plan.seconds} s.${warning}`;
    timer = setTimeout(() => reject(new ToolTimeoutError(message)), plan.seconds * 1000);
  });
  try {
    return await Promise.race([run(), late]);
  } finally {
    clearTimeout(timer);
  }
}

async function attempts(call: ToolOperation, run: () => Promise<unknown>, plan: Plan): Promise<unknown> {
  const { signal, isControlFlow } = call.call;
  const isStopped = (): boolean => call.runtime.stops?.denialOf(call) !== undefined;
  let failures = 0;
  let misfits = 0;
  while (true) {
    try {
      const result = await inTime(call, run, plan);
      if (call.call.isDeferred?.(result)) return result;
      if (plan.lacksEffect && plan.isMisfit(result)) {
        const fix = 'Add "effect: read" or "effect: idempotent" if it is safe to repeat.';
        warnOnce(`runner.max_tool_retries does not apply to ${call.toolName}, which may have had an effect. ${fix}`);
      }
      if (misfits++ >= plan.outputRetries || signal?.aborted || isStopped() || !plan.isMisfit(result)) return result;
    } catch (error) {
      if (failures >= plan.retries || error instanceof VetoError || isControlFlow?.(error)) throw error;
      const backoffMs = Math.min(FIRST_BACKOFF_MS * 2 ** failures++, MAX_BACKOFF_MS);
      await sleep(backoffMs, undefined, { signal }).catch(() => Promise.reject(error));
      if (isStopped()) throw error;
    }
    call.setAttributes({ "belay.tool.attempts": failures + misfits + 1 });
  }
}

/** Gives tools their `timeout`, and tries again those that are safe to repeat. */
export function attemptsGuard({ rules: { tools = {}, runner }, file = "policy" }: Policy): Guard | undefined {
  const entries = Object.entries(tools);
  if (!runner && !entries.some(([, rules]) => rules.timeout || rules.retries)) return undefined;
  const rulesOf = byToolName(entries, restrictionsOf);
  for (const [name, { retries }] of entries) {
    if (!retries || name.includes("*") || isSafeToRepeat(rulesOf(name))) continue;
    const fix = 'Add "effect: read" or "effect: idempotent" if that is so, or remove the retries.';
    throw new ConfigurationError(
      `${file}: tools.${name}.retries: only a tool that is safe to repeat is retried. ${fix}`,
    );
  }
  const outputAttempts = runner ? (runner.max_tool_retries ?? DEFAULT_OUTPUT_ATTEMPTS) : 1;
  const plans = new WeakMap<readonly ToolRules[], Plan>();
  const definition: GuardDefinition = {
    name: "runner",
    tool: {
      execute(call, run) {
        const rules = rulesOf(call.toolName);
        if (rules.length === 0 || !call.gate.enforces(definition)) return run();
        if (!plans.has(rules)) plans.set(rules, planOf(rules, outputAttempts));
        return attempts(call, run, plans.get(rules) as Plan);
      },
    },
  };
  return defineGuard(definition);
}
