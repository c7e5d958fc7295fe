import * as attr from "../../../core/attributes.ts";
import { type Identity, ownerOf } from "../../../core/identity.ts";
import { textOf } from "../../../core/messages.ts";
import { AgentOperation } from "../../../core/pipeline/agent.ts";
import { recordHandoff } from "../../../core/pipeline/handoff.ts";
import type { Operation } from "../../../core/pipeline/operation.ts";
import { withIdentity } from "../../../core/runtime.ts";
import type { Policy } from "../../../guards/policy.ts";
import type { TraceDetail } from "../../api-types.ts";
import { withDecisionsMerged } from "../../decisions/merge.ts";
import { isVetoed, type SpanRecord, stringOf } from "../../span.ts";
import { rootsOf, type SpanNode } from "../../span-tree.ts";
import { ownersIn, Unrecorded } from "./identity.ts";
import { notesOn, replayRuntime } from "./runtime.ts";
import { messagesOf, type Outcome, type Ruling, replayModel, replayTool, type Stage } from "./steps.ts";
import { Interests } from "./uncertainty.ts";

export interface ReplayedCall extends Ruling {
  readonly trace_id: string;
  readonly span_id: string;
  readonly kind: "tool" | "model";
  readonly name: string;
  /** Whether the policy in force at the time stopped it. */
  readonly was_vetoed: boolean;
}

export interface ReplayReport {
  runs: number;
  counts: Record<Outcome, number>;
  /** Every call but those that were allowed then and would be now, oldest first. */
  calls: ReplayedCall[];
  notes: string[];
}

/** With no conversation id and no enclosing run, limits count by process. */
function processOf({ resource, traceId }: SpanRecord): string {
  const instance = resource["service.instance.id"] ?? resource["process.pid"];
  const runId = resource[attr.ATTR_RUN_ID];
  return `process:${(instance ?? runId) ? JSON.stringify([resource["host.name"], runId, instance]) : traceId}`;
}

function place<Placed extends Operation>(operation: Placed, span: SpanRecord): Placed {
  Object.defineProperty(operation, "startedAt", { value: span.startMs });
  if (operation.sessionKey.startsWith("process:")) {
    Object.defineProperty(operation, "sessionKey", { value: processOf(span) + ownerOf(operation.identity) });
  }
  return operation;
}

/** Walks one trace depth first, so calls that ran side by side are replayed in the order in which they began. */
class Walk {
  private readonly stage: Stage;
  private readonly report: ReplayReport;
  private readonly uncounted: ReadonlySet<string>;
  private readonly roots: readonly SpanNode[];
  private readonly ownerOf: (span: SpanRecord) => Identity;

  constructor({ spans, uncounted }: TraceDetail, stage: Stage, report: ReplayReport) {
    this.stage = stage;
    this.report = report;
    this.uncounted = new Set(uncounted);
    this.roots = rootsOf(withDecisionsMerged(spans));
    this.ownerOf = ownersIn(spans);
  }

  async run(nodes: readonly SpanNode[] = this.roots): Promise<void> {
    // Waiting first unwinds the stack, however deep the trace is.
    await undefined;
    for (const node of nodes) await withIdentity(this.ownerOf(node.span), () => this.visit(node));
  }

  private async visit({ span, children }: SpanNode): Promise<void> {
    const operation = span.attributes[attr.ATTR_OPERATION];
    if (operation === "invoke_agent" || operation === "invoke_workflow") return this.visitRun(span, children);
    if (operation === "execute_tool") {
      const ruling = await replayTool(span, this.stage, () => this.run(children));
      return this.note(span, "tool", attr.ATTR_TOOL_NAME, ruling);
    }
    if (attr.MODEL_OPERATIONS.has(operation) && !this.uncounted.has(span.spanId)) {
      this.note(span, "model", attr.ATTR_REQUEST_MODEL, await replayModel(span, this.stage));
    }
    return this.run(children);
  }

  private async visitRun(span: SpanRecord, children: readonly SpanNode[]): Promise<void> {
    const asked = messagesOf(span.attributes, attr.ATTR_INPUT_MESSAGES).findLast(({ role }) => role === "user");
    const name = stringOf(span.attributes[attr.ATTR_AGENT_NAME]);
    const run = place(
      new AgentOperation({
        name,
        runtime: this.stage.runtime,
        sessionId: this.stage.sessionOf(span),
        input: asked && textOf(asked),
      }),
      span,
    );
    // The policy's guards only take note of a run's input. It is judged in the model call that it leads to.
    await run.gate.pass(run, (guard) => guard.agent?.input);
    const handoffs = span.events.filter((event) => event.name === attr.EVENT_HANDOFF);
    for (const child of children) {
      while (handoffs[0] && handoffs[0].timeMs <= child.startMs) {
        const { from, to } = handoffs.shift()?.attributes ?? {};
        recordHandoff({ from: stringOf(from), to: String(to) }, run);
      }
      await run.enter(() => this.run([child]));
    }
    run.end();
  }

  private note(span: SpanRecord, kind: ReplayedCall["kind"], nameKey: string, ruling: Ruling): void {
    const was_vetoed = isVetoed(span);
    this.report.counts[ruling.outcome]++;
    if (ruling.outcome === "allowed" && !was_vetoed) return;
    const name = stringOf(span.attributes[nameKey]) ?? span.name;
    this.report.calls.push({ trace_id: span.traceId, span_id: span.spanId, kind, name, was_vetoed, ...ruling });
  }
}

/** Runs a policy's guards over stored runs, which must come oldest first. */
export async function replay(policy: Policy, runs: AsyncIterable<TraceDetail>): Promise<ReplayReport> {
  const counts = {
    stopped: 0,
    withheld: 0,
    needs_approval: 0,
    deduplicated: 0,
    modified: 0,
    cannot_tell: 0,
    allowed: 0,
  };
  const report: ReplayReport = { runs: 0, counts, calls: [], notes: notesOn(policy) };
  const unrecorded = new Unrecorded();
  const shared = {
    runtime: await replayRuntime({ ...policy, rules: unrecorded.rulesFrom(policy.rules) }),
    unrecorded,
    interests: new Interests(policy.rules),
    unseen: new Map(),
    place,
  };
  for await (const run of runs) {
    const sessionOf = ({ attributes }: SpanRecord): string | undefined =>
      stringOf(attributes[attr.ATTR_CONVERSATION_ID]) ?? run.trace.session ?? undefined;
    await new Walk(run, { ...shared, sessionOf }, report).run();
    report.runs++;
  }
  return report;
}
