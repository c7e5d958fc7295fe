/** For tests that take a scripted reply's bytes through `exchange`. */
import fc from "fast-check";
import { beforeEach } from "vitest";
import { defineGuard } from "../../core/pipeline/guard.ts";
import { usePipeline } from "./pipeline.ts";

export const JSON_TYPE = { "content-type": "application/json" };
export const PAY = { id: "call_1", name: "pay", args: { amount: 5000 } };

const isForbidden = ({ name, args }) => name === "wipe" || args?.amount > 1000;

/** Gives each test a guard that denies `wipe` and amounts over 1000, and lists the calls that it allows. */
export function useGuard() {
  const guarded = { allowed: [], spans: () => [] };
  const rules = ({ toolName: name, arguments: args }) => {
    if (isForbidden({ name, args })) return { action: "deny", reason: "it is forbidden" };
    guarded.allowed.push({ name, args });
  };
  beforeEach(() => {
    const { spans } = usePipeline({ guards: [defineGuard({ name: "test", tool: { rules } })] });
    Object.assign(guarded, { allowed: [], spans });
  });
  return guarded;
}

export const harmlessOf = (calls) =>
  calls.filter((call) => !isForbidden(call)).map(({ name, args }) => ({ name, args }));

/** Up to three calls. Their arguments may hold `lookalike`, a text that resembles the stream's own framing. */
export function anyCalls(lookalike) {
  const call = fc.record({
    name: fc.constantFrom("look", "pay", "wipe"),
    amount: fc.constantFrom(5, 5000),
    note: fc.constantFrom("é☃😀", lookalike),
  });
  const numbered = ({ name, ...args }, index) => ({ id: `call_${index}`, name, args });
  return fc.array(call, { maxLength: 3 }).map((calls) => calls.map(numbered));
}

export const anyCuts = fc.oneof(fc.array(fc.nat(), { maxLength: 40 }), fc.constant([...Array(3000).keys()]));

export async function* split(bytes, cuts = []) {
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  for (const [index, end] of ends.entries()) yield bytes.subarray(ends[index - 1] ?? 0, end);
}
