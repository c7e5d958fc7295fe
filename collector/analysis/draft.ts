/** A least-privilege policy from what an agent was seen to do. */
import { Document, isMap, isScalar, visit } from "yaml";
import * as attr from "../../core/attributes.ts";
import type { TraceDetail } from "../api-types.ts";
import { withDecisionsMerged } from "../decisions/merge.ts";
import { type SpanRecord, stringOf } from "../span.ts";
import { entryOf } from "../store/figures.ts";
import { ArgumentBounds, HEADROOM, withHeadroom } from "./argument-bounds.ts";
import { recorded } from "./recorded.ts";

interface ToolUse {
  calls: number;
  readonly bounds: ArgumentBounds;
  readonly bySession: Map<string, number>;
}

interface Spend {
  usd: number;
  tokens: number;
  steps: number;
}

const most = (values: Iterable<number>): number => [...values].reduce((a, b) => Math.max(a, b), 0);
/** A name in a comment must stay on its line. */
const quoted = (name: string): string => JSON.stringify(name.slice(0, 100)).replace(/[^ -~]/g, "?");

/** From when a run may have been doing an attacker's will: its first severe finding in what the model read. */
function suspectFrom({ spans, findings }: TraceDetail): number {
  const severe = findings.filter(({ severity, resolved_ms }) => /high|critical/.test(severity) && resolved_ms === null);
  const surfaces = new Map(severe.map(({ span_id, surface }) => [span_id, surface]));
  const times = spans.map(({ spanId, startMs, endMs }) => {
    if (!surfaces.has(spanId)) return Infinity;
    return surfaces.get(spanId) === "tool_result" ? Math.max(endMs, startMs + 0.001) : startMs;
  });
  return times.reduce((a, b) => Math.min(a, b), Infinity);
}

class Observations {
  readonly tools = new Map<string, ToolUse>();
  readonly leftOut = new Map<string, number>();
  readonly spending = new Map<string, Spend>();
  runs = 0;
  allPriced = true;

  add(run: TraceDetail): void {
    const { trace, spans } = run;
    const session = trace.session ?? trace.trace_id;
    const [suspect, uncounted] = [suspectFrom(run), new Set(run.uncounted)];
    const spend = entryOf(this.spending, session, () => ({ usd: 0, tokens: 0, steps: 0 }));
    this.runs++;
    this.allPriced &&= trace.unpriced === 0;
    spend.usd += trace.cost_usd;
    spend.tokens += trace.input_tokens + trace.output_tokens;
    for (const span of withDecisionsMerged(spans)) {
      const operation = span.attributes[attr.ATTR_OPERATION];
      if (operation === "execute_tool") this.addCall(span, session, span.startMs >= suspect);
      else if (attr.MODEL_OPERATIONS.has(operation) && !uncounted.has(span.spanId)) spend.steps++;
    }
  }

  private addCall({ attributes }: SpanRecord, session: string, isSuspect: boolean): void {
    const name = stringOf(attributes[attr.ATTR_TOOL_NAME]);
    if (name === undefined) return;
    const wasDenied = [attr.ATTR_GUARD_ACTION, attr.ATTR_GUARD_VERDICT].some((key) => attributes[key] === "deny");
    // In a policy, a star would stand for other tools too.
    if (isSuspect || wasDenied || name.includes("*")) {
      this.leftOut.set(name, (this.leftOut.get(name) ?? 0) + 1);
      return;
    }
    const use = entryOf(this.tools, name, () => ({ calls: 0, bounds: new ArgumentBounds(), bySession: new Map() }));
    use.calls++;
    use.bySession.set(session, (use.bySession.get(session) ?? 0) + 1);
    const args = recorded(attributes[attr.ATTR_TOOL_ARGUMENTS]);
    if (args.gap !== "not captured") use.bounds.add(args.value);
  }
}

function budgetOf({ spending, allPriced }: Observations): object | undefined {
  const limit = (key: keyof Spend): number | undefined => {
    const seen = most([...spending.values()].map((spend) => spend[key]));
    return seen > 0 ? withHeadroom(seen) : undefined;
  };
  const budget = {
    max_usd: allPriced ? limit("usd") : undefined,
    max_tokens: limit("tokens"),
    max_steps: limit("steps"),
  };
  return budget.max_steps ? budget : undefined;
}

function preface({ runs, leftOut }: Observations): string {
  const lines = [
    `Drafted from ${runs} stored ${runs === 1 ? "run" : "runs"}. It allows what they did, with limits at ${HEADROOM} times the most seen.`,
    'Read it, then try it with "belay replay". Relative paths start at this file\'s folder.',
    "No trace says which tools are irreversible or return untrusted content: add effect, returns and sink.",
    ...[...leftOut].map(
      ([name, calls]) =>
        `Not learnt from: ${calls} of the calls to ${quoted(name)}, denied or made after a severe finding.`,
    ),
  ];
  return lines.map((line) => ` ${line}`).join("\n");
}

/** The text of a policy file. */
export async function draftPolicy(runs: AsyncIterable<TraceDetail>): Promise<string> {
  const seen = new Observations();
  for await (const run of runs) seen.add(run);
  const tools = [...seen.tools].sort(([a], [b]) => (a < b ? -1 : 1));
  const rules = tools.map(([name, { bounds, bySession }]) => {
    return [name, { max_calls: most(bySession.values()) * HEADROOM, bounded: bounds.section() }] as const;
  });
  const registry = { allowed: tools.map(([name]) => name) };
  const document = new Document({ mode: "block", registry, tools: new Map(rules), budget: budgetOf(seen) });
  document.commentBefore = preface(seen);
  visit(document, {
    Seq(_, list) {
      list.flow = true;
    },
    Pair(_, { key, value }) {
      if (isScalar(key) && key.value === "properties" && isMap(value)) {
        for (const field of value.items) if (isMap(field.value)) field.value.flow = true;
      }
    },
  });
  const section = document.get("tools");
  for (const [place, { key }] of (isMap(section) ? section.items : []).entries()) {
    const unbounded = rules[place]?.[1].bounded ? "" : "; its arguments were not captured, or have no fixed fields";
    if (isScalar(key)) key.commentBefore = ` Calls seen: ${tools[place]?.[1].calls}${unbounded}`;
  }
  return document.toString({ lineWidth: 120, flowCollectionPadding: false });
}
