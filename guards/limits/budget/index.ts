import { errorType, warnOnce } from "../../../core/log.ts";
import { defineGuard, type Guard } from "../../../core/pipeline/guard.ts";
import type { ModelOperation } from "../../../core/pipeline/model.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import { andThen, type Denial, deny, type MaybePromise } from "../../../core/pipeline/verdict.ts";
import type { Policy, Spent } from "../../policy.ts";
import { sessionStore } from "../../session-store.ts";
import { isPriced, spendOf } from "./spend.ts";

type Answer = MaybePromise<Denial | undefined>;

/** Holds a time, and no count. */
export const BEGAN_COUNTER = "budget:began";
const PRICE_HINT = 'Give its price under "prices" in the policy.';

const spent = (what: string): Denial => deny(`the budget of ${what} is spent`);
const wasRefused = (call: ModelOperation): boolean => call.gate.action === "deny" && !call.response;

/** Refuses the next request once a session has spent its budget. It never stops one that is under way. */
export function budgetGuard(policy: Policy): Guard | undefined {
  if (!policy.rules.budget) return undefined;
  const { max_usd: usd, max_tokens: tokens, max_steps: steps, max_duration: seconds } = policy.rules.budget;
  const sessions = sessionStore(policy);
  const counter = (name: string): string => `${policy.scope ?? ""}budget:${name}`;
  const beganCounter = (policy.scope ?? "") + BEGAN_COUNTER;
  const charges = usd !== undefined || tokens !== undefined;
  const stepped = new WeakSet<Operation>();

  function beganAt(operation: Operation): MaybePromise<number> {
    if (operation.root.kind === "agent") return operation.root.startedAt;
    // Only the first time fits under this limit, which makes the counter a value that is set once.
    const time = Math.floor(operation.startedAt);
    return andThen(sessions.reserve(operation, beganCounter, time, time), (first) =>
      first ? operation.startedAt : sessions.read(operation, beganCounter),
    );
  }

  function inTime(operation: Operation): Answer {
    if (seconds === undefined) return undefined;
    return andThen(beganAt(operation), (began) =>
      operation.startedAt - began >= seconds * 1000 ? spent(`${seconds} s`) : undefined,
    );
  }

  function under(call: Operation, name: string, most: number | undefined, label: string): Answer {
    if (most === undefined) return undefined;
    return andThen(sessions.read(call, counter(name)), (used) => (used >= most ? spent(label) : undefined));
  }

  function priced(call: ModelOperation): Answer {
    if (usd === undefined || isPriced(call)) return undefined;
    const reason = `the model ${call.request.model} has no known price, so a budget in dollars cannot be kept`;
    return deny(reason, PRICE_HINT);
  }

  function step(call: ModelOperation): Answer {
    if (steps === undefined || call.request.operation === "embeddings" || call.request.isFetched) {
      // An empty write shows that the store would take the charge, before there is anything to charge.
      return charges ? andThen(sessions.reserve(call, counter("steps"), 0, Infinity), () => undefined) : undefined;
    }
    return andThen(sessions.reserve(call, counter("steps"), 1, steps), (reserved) => {
      if (!reserved) return spent(`${steps} steps`);
      // A slow store may answer after the gate has given up on it and denied the request.
      if (call.ended && wasRefused(call)) charge(call, "steps", -1);
      else stepped.add(call);
      return undefined;
    });
  }

  const checks: readonly ((call: ModelOperation) => Answer)[] = [
    priced,
    inTime,
    (call) => under(call, "usd", usd, `$${usd}`),
    (call) => under(call, "tokens", tokens, `${tokens} tokens`),
    step,
  ];

  /** A model call made elsewhere cannot be refused, so the tool calls that it leads to are. */
  function overspent(used: Spent): Denial | undefined {
    if (usd !== undefined && used.unpriced) {
      return deny("a model with no known price was used, so a budget in dollars cannot be kept", PRICE_HINT);
    }
    if (used.usd >= (usd ?? Infinity)) return spent(`$${usd}`);
    if (used.tokens >= (tokens ?? Infinity)) return spent(`${tokens} tokens`);
    return used.steps > (steps ?? Infinity) ? spent(`${steps} steps`) : undefined;
  }

  const remote = (usd ?? tokens ?? steps) === undefined ? undefined : policy.remote;
  const limits = (call: Operation): Answer =>
    andThen(inTime(call), (denial) => denial ?? remote?.spentBy(call).then(overspent));

  function charge(call: Operation, name: string, amount: number): void {
    if (amount !== 0) void sessions.add(call, counter(name), amount);
  }

  function measure(call: ModelOperation): { tokens: number; usd: number } {
    try {
      return spendOf(call);
    } catch (error) {
      warnOnce(`a model call could not be measured (${errorType(error)}), so it spent its session's whole budget.`);
      return { tokens: tokens ?? 0, usd: usd ?? 0 };
    }
  }

  return defineGuard({
    name: "budget",
    tool: seconds === undefined && !remote ? undefined : { limits },
    model: {
      input: (call) =>
        checks.reduce<Answer>((earlier, check) => andThen(earlier, (denial) => denial ?? check(call)), undefined),
    },
    ended(operation) {
      if (operation.kind !== "model") return;
      const call = operation as ModelOperation;
      if (wasRefused(call)) {
        if (stepped.has(call)) charge(call, "steps", -1);
      } else if (charges) {
        const spend = measure(call);
        charge(call, "tokens", spend.tokens);
        charge(call, "usd", spend.usd);
      }
    },
  });
}
