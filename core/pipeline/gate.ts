import { ATTR_GUARD_ACTION, ATTR_GUARD_NAME, ATTR_GUARD_REASON, ATTR_GUARD_VERDICT } from "../attributes.ts";
import { LimitError } from "../limits.ts";
import { errorMessage, errorType, warn, warnOnce } from "../log.ts";
import type { Mode } from "../settings.ts";
import type { Fields } from "../tracing/operation-span.ts";
import type { Check, GuardDefinition } from "./guard.ts";
import {
  type Action,
  type Decision,
  type Denial,
  deny,
  isThenable,
  type MaybePromise,
  recordedReason,
  type Verdict,
} from "./verdict.ts";

const DEFAULT_TIMEOUT_MS = 30_000;
const WEIGHT: Record<Action, number> = { allow: 0, modify: 1, ask: 2, replay: 3, deny: 4 };

export type CheckPicker<Subject> = (guard: GuardDefinition) => Check<Subject> | undefined;

interface Stage<Subject> {
  readonly subject: Subject;
  readonly pick: CheckPicker<Subject>;
  readonly modify: ((value: never) => void) | undefined;
}

/** The cause goes to stderr alone, since the refusal can reach the app's users. */
export function failedClosed(error: unknown, guardName: string): Denial {
  if (error instanceof LimitError) return deny(error.message);
  warnOnce(`the ${guardName} guard failed: ${errorMessage(error)}`);
  return deny(`the guard failed (${errorType(error)})`);
}

async function underDeadline(answer: PromiseLike<unknown>, guard: GuardDefinition): Promise<unknown> {
  const { name, timeoutMs = DEFAULT_TIMEOUT_MS } = guard;
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<Verdict>((resolve) => {
    if (timeoutMs === Infinity) return;
    timer = setTimeout(() => {
      warnOnce(`the ${name} guard did not answer within ${timeoutMs} ms.`);
      resolve(deny(`the guard did not answer within ${timeoutMs} ms`));
    }, timeoutMs);
  });
  try {
    return await Promise.race([answer, late]);
  } catch (error) {
    return failedClosed(error, name);
  } finally {
    clearTimeout(timer);
  }
}

function stronger(known: Decision | undefined, next: Decision): Decision {
  return known && WEIGHT[known.verdict.action] >= WEIGHT[next.verdict.action] ? known : next;
}

/** The guards of one operation, and what came of their verdicts under the mode. */
export class Gate {
  readonly activeGuards: GuardDefinition[] = [];
  /** Enforced requests for approval that nobody has granted yet. */
  asks: Decision[] = [];
  /** Whether an approval stage lies ahead. Where none does, a request for approval denies. */
  takesAsks = false;
  /** The strongest verdict that a guard gave, enforced or not. */
  proposed: Decision | undefined;
  /** The strongest verdict that was enforced. */
  enforced: Decision | undefined;
  /** Guards that are enforced although the mode is not `block`. */
  alwaysEnforced: readonly GuardDefinition[] | undefined;
  readonly mode: Mode;
  private readonly label: string;

  constructor(mode: Mode, label: string) {
    this.mode = mode;
    this.label = label;
  }

  get action(): Action {
    return this.enforced?.verdict.action ?? "allow";
  }

  enforces(guard: GuardDefinition): boolean {
    return this.mode === "block" || guard.binding === true || this.alwaysEnforced?.includes(guard) === true;
  }

  /** Runs one stage's checks in order, and answers with the denial or replay that ends the operation, if any. */
  pass<Subject>(
    subject: Subject,
    pick: CheckPicker<Subject>,
    modify?: (value: never) => void,
  ): MaybePromise<Decision | undefined> {
    return this.activeGuards.length === 0 ? undefined : this.passFrom(0, { subject, pick, modify });
  }

  private passFrom<Subject>(start: number, stage: Stage<Subject>): MaybePromise<Decision | undefined> {
    for (let index = start; index < this.activeGuards.length; index++) {
      const guard = this.activeGuards[index] as GuardDefinition;
      const check = stage.pick(guard);
      if (!check) continue;
      let answer: unknown;
      try {
        answer = check(stage.subject);
      } catch (error) {
        answer = failedClosed(error, guard.name);
      }
      if (!answer) continue;
      if (isThenable(answer)) {
        return underDeadline(answer, guard).then(
          (late) => (late ? this.weigh(guard, late as Verdict, stage) : undefined) ?? this.passFrom(index + 1, stage),
        );
      }
      const final = this.weigh(guard, answer as Verdict, stage);
      if (final) return final;
    }
    return undefined;
  }

  private applies<Subject>({ action }: Verdict, stage: Stage<Subject>): boolean {
    if (action === "modify") return stage.modify !== undefined;
    return action === "ask" ? this.takesAsks : action in WEIGHT;
  }

  private weigh<Subject>(guard: GuardDefinition, answer: Verdict, stage: Stage<Subject>): Decision | undefined {
    if ((answer.action as Action) === "allow") return undefined;
    const verdict = this.applies(answer, stage) ? answer : deny("the guard gave an answer that does not apply here");
    const decision = { guard: guard.name, verdict, tellsStatus: guard.tellsStatus || "approvalId" in verdict };
    if (!this.enforces(guard)) {
      this.proposed = stronger(this.proposed, decision);
      if (this.mode === "warn")
        warn(`would ${verdict.action} ${this.label} (${guard.name}): ${recordedReason(verdict)}`);
      return undefined;
    }
    if (verdict.action === "ask") {
      this.proposed = stronger(this.proposed, decision);
      this.asks.push(decision);
      return undefined;
    }
    this.enforce(decision);
    if (verdict.action !== "modify") return decision;
    stage.modify?.(verdict.value as never);
    return undefined;
  }

  enforce(decision: Decision): Decision {
    this.proposed = stronger(this.proposed, decision);
    this.enforced = stronger(this.enforced, decision);
    return decision;
  }

  describe(fields: Fields): void {
    const { action, proposed } = this;
    const deciding = action === "deny" ? this.enforced : proposed;
    fields[ATTR_GUARD_ACTION] = action;
    fields[ATTR_GUARD_VERDICT] = proposed?.verdict.action ?? "allow";
    if (!deciding) return;
    fields[ATTR_GUARD_NAME] = deciding.guard;
    fields[ATTR_GUARD_REASON] = recordedReason(deciding.verdict);
  }
}
