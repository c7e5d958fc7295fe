import { hash } from "node:crypto";
import { canonical } from "../../core/canonical.ts";
import { errorMessage } from "../../core/log.ts";
import { defineGuard, type Guard, type GuardDefinition } from "../../core/pipeline/guard.ts";
import type { ToolOperation } from "../../core/pipeline/tool.ts";
import { deny } from "../../core/pipeline/verdict.ts";
import { processWide } from "../../core/runtime.ts";
import type { Policy } from "../policy/policy.ts";
import { toolSetting } from "../policy/tool-rules.ts";
import { CallHistory } from "./history.ts";
import { TurnState } from "./turn-state.ts";

const DEFAULT_MAX_REPEATS = 3;
/** After a pause this long, the same call may well give something new. */
const FORGET_AFTER_MS = 60_000;
const MAX_UNHASHED_CHARS = 128;

function fingerprint(value: unknown, prefix: string): string | undefined {
  try {
    const text = prefix + (typeof value === "string" ? `'${value}` : canonical(value));
    return text.length > MAX_UNHASHED_CHARS ? hash("sha256", text, "base64") : text;
  } catch {
    // What cannot be compared is never a repeat.
    return undefined;
  }
}

/** With no run, session or model's call id, the calls of a whole process say nothing of any one agent. */
function isAgentsCall({ root, sessionId, call }: ToolOperation): boolean {
  return root.kind === "agent" || sessionId !== undefined || call.callId !== undefined;
}

/** Refuses a call that carries on a cycle of the same calls with the same results. */
export function loopGuard({ rules, scope = "" }: Policy): Guard | undefined {
  const setting = rules.loop_guard;
  if (setting === false) return undefined;
  const repeats = (typeof setting === "object" && setting.max_repeats) || DEFAULT_MAX_REPEATS;
  const polling = toolSetting(rules, "polling");
  const turns = processWide(`${scope}loops`, () => new TurnState(() => ({ history: new CallHistory(), ranAt: 0 })));
  const watched = new WeakMap<ToolOperation, string>();

  const definition: GuardDefinition = {
    name: "loop",
    started: (operation) => turns.notice(operation),
    tool: {
      limits(call) {
        if (!(setting || isAgentsCall(call)) || polling?.(call.toolName).includes(true)) return undefined;
        const print = fingerprint(call.arguments, `${call.toolName}\n`);
        if (print === undefined) return undefined;
        watched.set(call, print);
        const turn = turns.get(call);
        if (call.startedAt - turn.ranAt > FORGET_AFTER_MS && turn.ranAt > 0) turn.history = new CallHistory();
        const cycle = turn.history.cycleOf(print, repeats);
        if (cycle === undefined) return undefined;
        if (call.gate.enforces(definition)) turn.history.skip(cycle);
        const what = cycle === 1 ? "the same call has" : `a cycle of ${cycle} calls has`;
        const hint = "This is a loop. Try another approach, or tell the user what is in the way.";
        return deny(`${what} been repeated ${repeats} times with the same results`, hint);
      },
      settle(call, outcome) {
        const print = watched.get(call);
        if (print === undefined || (outcome.status !== "returned" && outcome.status !== "threw")) return;
        const turn = turns.get(call);
        const result = outcome.status === "threw" ? errorMessage(outcome.error) : outcome.result;
        // Most calls are made once, so a result is read only when its call comes again.
        const known = turn.history.has(print) && !(call.call.ungated && result === undefined);
        turn.history.add({ call: print, result: known ? fingerprint(result, outcome.status) : undefined });
        turn.ranAt = call.startedAt;
      },
    },
  };
  return defineGuard(definition);
}
