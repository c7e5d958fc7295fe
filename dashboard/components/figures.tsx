import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { age, compact, cost, count, fullTime, NONE, plural, tokensOf, type Usage } from "../format.ts";
import { Text } from "./text.tsx";

const AGE_TICK_MS = 30_000;

export function useNow(everyMs: number): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

export function Time({ ms }: { ms: number }): VNode {
  return <time title={fullTime(ms)}>{age(ms, useNow(AGE_TICK_MS))}</time>;
}

export function Cost({ of: usage }: { of: Usage }): VNode {
  if (usage.unpriced === 0) return <span>{cost(usage)}</span>;
  return (
    <span
      class="partial"
      title={`No price is known for ${plural(usage.unpriced, "model call")}. Add one under "prices" in the policy.`}
    >
      {cost(usage)}
    </span>
  );
}

export function Tokens({ of: usage }: { of: Usage }): VNode {
  if (tokensOf(usage) === 0) return <span>{NONE}</span>;
  return (
    <span title={`${count(usage.input_tokens)} in, ${count(usage.output_tokens)} out`}>{compact(tokensOf(usage))}</span>
  );
}

/** Labelled values in a row. One with nothing to show is left out. */
export function Facts({ of: facts }: { of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([label, value]) =>
        value ? (
          <div key={label}>
            <dt>{label}</dt>
            <dd>
              {typeof value === "string" ? (
                <span>
                  <Text of={value} />
                </span>
              ) : (
                value
              )}
            </dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}
