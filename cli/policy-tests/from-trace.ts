/** Writes a stored run as a case. */

import { Document, type YAMLMap, type YAMLSeq } from "yaml";
import { type Recorded, recorded } from "../../collector/analysis/recorded.ts";
import { messagesOf } from "../../collector/analysis/replay/steps.ts";
import type { TraceDetail } from "../../collector/api-types.ts";
import { withDecisionsMerged } from "../../collector/decisions/merge.ts";
import { hasFailed, isVetoed, type SpanRecord, stringOf } from "../../collector/span.ts";
import { type TreeNode, treeOf } from "../../collector/span-tree.ts";
import * as attr from "../../core/attributes.ts";
import type { User } from "../../core/identity.ts";
import { textOf } from "../../core/messages.ts";
import type { Policy } from "../../guards/policy.ts";
import { always, toolSetting } from "../../policy/tool-rules.ts";
import { printable } from "../support/format.ts";
import type { Expectation } from "./cases.ts";

export interface WrittenCase {
  readonly yaml: string;
  /** What the run lacks. The case has each as a comment. */
  readonly gaps: string[];
  /** Whether a call's arguments are unknown, so that its step is not that call. */
  readonly lacksArguments: boolean;
}

interface Draft {
  readonly span: SpanRecord;
  readonly step: Record<string, unknown>;
  readonly gaps: string[];
}

/** A shorter pause is a model taking its time, and is left out. */
const MIN_WAIT_MS = 10_000;
const NOT_ASKED = /nobody approved it$/;

const isTool = (span: SpanRecord | undefined): boolean => span?.attributes[attr.ATTR_OPERATION] === "execute_tool";
const gapOf = (what: string, { gap }: Recorded): string[] => (gap ? [`${what} ${gap}`] : []);

function callKeyOf({ attributes }: SpanRecord): string {
  return JSON.stringify([attributes[attr.ATTR_TOOL_NAME], attributes[attr.ATTR_TOOL_CALL_ID]]);
}

function isInsideTool({ parent }: TreeNode): boolean {
  let node = parent;
  while (node && !isTool(node.span)) node = node.parent;
  return node !== undefined;
}

/** What the policy said, which in audit mode is not what happened. */
function verdictOf({ attributes }: SpanRecord): Expectation {
  const verdict = attributes[attr.ATTR_GUARD_VERDICT];
  const wasHeld = attributes[attr.ATTR_APPROVAL_STATUS] || NOT_ASKED.test(String(attributes[attr.ATTR_GUARD_REASON]));
  if (verdict === "ask" || (verdict === "deny" && wasHeld)) return "ask";
  return verdict === "deny" || verdict === "replay" ? verdict : "allow";
}

function toolDraft(span: SpanRecord, needsGrant: (tool: string) => boolean, replayed: ReadonlySet<string>): Draft {
  const { attributes, status } = span;
  const tool = stringOf(attributes[attr.ATTR_TOOL_NAME]) ?? span.name;
  const [args, result] = [recorded(attributes[attr.ATTR_TOOL_ARGUMENTS]), recorded(attributes[attr.ATTR_TOOL_RESULT])];
  const expect = verdictOf(span);
  const guard = attributes[attr.ATTR_GUARD_NAME];
  const returned = !isVetoed(span) && !hasFailed(span) && expect !== "replay";
  const step = {
    tool,
    args: args.value,
    result: expect === "replay" ? undefined : result.value,
    error: hasFailed(span) ? status.message || "failed" : undefined,
    // Without `id_from`, the ledger knows a repeat by its call id.
    call_id: replayed.has(callKeyOf(span)) ? (attributes[attr.ATTR_TOOL_CALL_ID] ?? "none") : undefined,
    approved: (expect === "ask" && !isVetoed(span)) || undefined,
    granted: (needsGrant(tool) && guard !== "grant") || undefined,
    expect,
    guard: expect === "deny" ? guard : undefined,
  };
  const gaps = gapOf(`the arguments of ${tool} were`, args);
  // A tool that returned nothing has no result to capture.
  if (returned && (result.value !== undefined || args.value === undefined)) {
    gaps.push(...gapOf(`the result of ${tool} was`, result));
  }
  if (isVetoed(span) && span.events.some((event) => event.attributes.surface === "tool_result")) {
    gaps.push(`the result of ${tool} was withheld, and so not captured`);
  }
  return { span, step, gaps };
}

/** A step for each message of the user's that no earlier request had. */
function sayDrafts(span: SpanRecord, said: Set<string>): Draft[] {
  const messages = messagesOf(span.attributes, attr.ATTR_INPUT_MESSAGES);
  const texts = messages.flatMap((message) => (message.role === "user" && textOf(message)) || []);
  const wasSent = span.attributes[attr.ATTR_OUTPUT_MESSAGES] ?? span.attributes[attr.ATTR_OUTPUT_TOKENS];
  const isDenied = isVetoed(span) && wasSent === undefined;
  return texts.flatMap((say, index) => {
    // A user may say the same again in a later run. A loop's next step may be a run too, and ends in a tool's result.
    const key = index === texts.length - 1 && messages.at(-1)?.role !== "tool" ? span.traceId + say : say;
    if (said.has(key)) return [];
    said.add(key).add(say);
    const step = { say, expect: isDenied && index === texts.length - 1 ? "deny" : undefined };
    return { span, step, gaps: gapOf("the user's message was", recorded(JSON.stringify(say))) };
  });
}

type Caller = Record<string, unknown>;

function callerOf({ attributes }: SpanRecord, users: readonly User[]): Caller {
  const id = attributes[attr.ATTR_USER_ID];
  return {
    user: id === undefined ? undefined : (users.find((user) => user.id === id) ?? { id }),
    tenant: attributes[attr.ATTR_TENANT_ID],
    session: attributes[attr.ATTR_CONVERSATION_ID],
    agent: attributes[attr.ATTR_AGENT_NAME],
  };
}

/** Gives each step what differs from the case's caller, and puts in the long pauses. */
function inSequence(drafts: readonly Draft[], caller: Caller, users: readonly User[]): Draft[] {
  return drafts.flatMap((draft, index) => {
    const { span } = draft;
    const differences = Object.entries(callerOf(span, users)).flatMap(([key, value]) =>
      JSON.stringify(value) === JSON.stringify(caller[key]) || (key === "agent" && !isTool(span))
        ? []
        : [[key, value ?? null]],
    );
    const placed = { ...draft, step: { ...draft.step, ...Object.fromEntries(differences) } };
    const pause = span.startMs - (drafts[index - 1] ?? draft).span.startMs;
    return pause < MIN_WAIT_MS ? placed : [{ span, step: { wait: `${Math.ceil(pause / 1000)}s` }, gaps: [] }, placed];
  });
}

function gapsOfRun(models: readonly SpanRecord[], user: unknown, { source = "" }: Policy): string[] {
  const lacksInput = ({ attributes }: SpanRecord): boolean => !(attr.ATTR_INPUT_MESSAGES in attributes);
  const fields = user
    ? [...new Set(source.match(/(?<=\buser\.)\w+/g))].filter((field) => !(field in Object(user)))
    : [];
  return [
    models.length > 0 && models.every(lacksInput) && "the user's messages were not captured",
    messagesOf(models[0]?.attributes ?? {}, attr.ATTR_INPUT_MESSAGES).some(({ role }) => role === "tool") &&
      "the calls of earlier turns were not found",
    fields.length > 0 && `only the user's id is recorded, and the policy reads their ${fields.join(", ")}`,
  ].filter((gap) => gap !== false);
}

/**
 * `runs` are one conversation's, oldest first. A trace has only a user's id, so their other fields come from `users`.
 * Throws if the last run has no step to write.
 */
export function caseFromRuns(runs: readonly TraceDetail[], policy: Policy, users: readonly User[]): WrittenCase {
  const { trace } = runs.at(-1) as TraceDetail;
  const spans = runs.flatMap((run) => withDecisionsMerged(run.spans));
  const uncounted = new Set(runs.flatMap((run) => run.uncounted));
  const grants = toolSetting(policy.rules, "requires_grant", always);
  const needsGrant = (tool: string): boolean => grants?.(tool).includes(true) === true;
  const replayed = new Set(spans.filter((span) => verdictOf(span) === "replay").map(callKeyOf));
  const [said, models, drafts] = [new Set<string>(), [] as SpanRecord[], [] as Draft[]];
  for (const node of treeOf(spans)) {
    const { span } = node;
    const call = span && isTool(span) ? toolDraft(span, needsGrant, replayed) : undefined;
    // Capture may have been off in an earlier run.
    if (call && (call.step.args !== undefined || call.span.traceId === trace.trace_id)) drafts.push(call);
    const operation = span?.attributes[attr.ATTR_OPERATION];
    if (!span || !attr.MODEL_OPERATIONS.has(operation) || operation === "embeddings") continue;
    // Inside a tool, it is a model that writes the request, and not the user.
    if (uncounted.has(span.spanId) || isInsideTool(node)) continue;
    models.push(span);
    drafts.push(...sayDrafts(span, said));
  }
  const own = drafts.filter(({ span }) => span.traceId === trace.trace_id);
  const first = own.find(({ span }) => isTool(span)) ?? own.at(-1);
  if (!first)
    throw new Error(`the run ${trace.trace_id} has no tool call and no captured message to write a case from.`);
  first.step.expect ??= "allow";

  const caller = callerOf(first.span, users);
  const sequence = inSequence(drafts, caller, users);
  const name = `${trace.name} (trace ${trace.trace_id})`;
  const steps = sequence.map(({ step }) => step);
  const time = new Date((drafts[0] as Draft).span.startMs).toISOString();
  const document = new Document([{ name, ...caller, time, steps }], { aliasDuplicateObjects: false });
  const runGaps = gapsOfRun(models, caller.user, policy);
  const commentOn = (gaps: string[]): string => gaps.map((gap) => ` Incomplete: ${printable(gap)}.`).join("\n");
  (document.contents as YAMLSeq).commentBefore = commentOn(runGaps);
  for (const [index, { gaps }] of sequence.entries()) {
    (document.getIn([0, "steps", index]) as YAMLMap).commentBefore = commentOn(gaps);
  }
  return {
    yaml: document.toString({ lineWidth: 0 }),
    gaps: [...new Set([...runGaps, ...drafts.flatMap(({ gaps }) => gaps)])],
    lacksArguments: drafts.some(({ step }) => step.tool !== undefined && step.args === undefined),
  };
}
