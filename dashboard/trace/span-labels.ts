/** What a span's attributes say, in the dashboard's words. */

import type { SpanRecord } from "../../collector/api-types.ts";
import { ATTR_RESULT_UNCERTAIN, hasFailed, isStoppedByVeto, stringOf, titleOf } from "../../collector/span.ts";
import * as attr from "../../core/attributes.ts";
import type { Tone } from "../components/badges.tsx";
import type { IconName } from "../components/icon.tsx";
import type { Usage } from "../format.ts";

export type Kind = "agents" | "model" | "tool" | "retrieval" | "other";

const KINDS = new Map<unknown, Kind>([
  ["invoke_agent", "agents"],
  ["invoke_workflow", "agents"],
  ["execute_tool", "tool"],
  ["retrieval", "retrieval"],
  ...[...attr.MODEL_OPERATIONS].map((operation) => [operation, "model"] as const),
]);

export function kindOf(span: SpanRecord | undefined): Kind {
  return KINDS.get(span?.attributes[attr.ATTR_OPERATION]) ?? "other";
}

/** The name of its model, tool or agent. Its icon gives the operation. */
export function shortName(span: SpanRecord): string {
  const {
    [attr.ATTR_OPERATION]: operation,
    [attr.ATTR_AGENT_NAME]: agent,
    [attr.ATTR_REQUEST_MODEL]: model,
  } = span.attributes;
  const [name, prefix, kind] = [titleOf(span), `${stringOf(operation)} `, kindOf(span)];
  if (kind === "other") return name;
  if (name.startsWith(prefix)) return name.slice(prefix.length);
  // Many Python instrumentors name a span after a class or a method.
  const tool = span.attributes[attr.ATTR_TOOL_NAME];
  return stringOf(kind === "model" ? model : kind === "tool" ? tool : operation === "invoke_agent" && agent) ?? name;
}

export function usageOf({ attributes }: SpanRecord): Usage {
  const figure = (name: string): number =>
    Number(stringOf(attributes[name]) ?? (typeof attributes[name] === "number" ? attributes[name] : 0)) || 0;
  const [input_tokens, output_tokens] = [figure(attr.ATTR_INPUT_TOKENS), figure(attr.ATTR_OUTPUT_TOKENS)];
  const unpriced = Number(attributes[attr.ATTR_COST_USD] === undefined && input_tokens + output_tokens > 0);
  return { input_tokens, output_tokens, unpriced, cost_usd: figure(attr.ATTR_COST_USD) };
}

export interface Mark {
  readonly label: string;
  readonly tone: Tone;
  readonly icon: IconName;
  /** Follows the label: who did it. */
  readonly by?: string;
  readonly detail?: string;
  /** What it meant for the call. */
  readonly effect?: string;
}

const ENFORCED = new Map<unknown, Mark>([
  ["deny", { label: "Vetoed", tone: "veto", icon: "veto" }],
  ["modify", { label: "Modified", tone: "info", icon: "rules" }],
  [
    "replay",
    {
      label: "Replayed",
      tone: "info",
      icon: "rules",
      effect: "The tool did not run again: the agent got the recorded result.",
    },
  ],
]);
const NOT_ENFORCED = new Map<unknown, string>([
  ["deny", "Would be vetoed"],
  ["modify", "Would be modified"],
  ["ask", "Would be held"],
]);

function decisionOf({ attributes }: SpanRecord): Mark | undefined {
  const why = { by: stringOf(attributes[attr.ATTR_GUARD_NAME]), detail: stringOf(attributes[attr.ATTR_GUARD_REASON]) };
  const enforced = ENFORCED.get(attributes[attr.ATTR_GUARD_ACTION]);
  if (enforced) return { ...enforced, ...why };
  const label =
    attributes[attr.ATTR_APPROVAL_STATUS] === undefined && NOT_ENFORCED.get(attributes[attr.ATTR_GUARD_VERDICT]);
  if (!label) return undefined;
  return {
    label,
    tone: "warning",
    icon: "rules",
    ...why,
    effect: "The policy was not in block mode, so the call went ahead.",
  };
}

function approvalOf({ attributes }: SpanRecord): Mark | undefined {
  const status = stringOf(attributes[attr.ATTR_APPROVAL_STATUS]);
  if (!status) return undefined;
  const by = stringOf(attributes[attr.ATTR_APPROVAL_BY]);
  if (status === "approved") return { label: "Approved", tone: "good", icon: "approvals", by };
  return { label: `Approval ${status}`, tone: "neutral", icon: "waiting", by };
}

function failureOf(span: SpanRecord): Mark | undefined {
  const { attributes, status } = span;
  if (isStoppedByVeto(span))
    return { label: "Stopped by a veto", tone: "neutral", icon: "veto", detail: status.message };
  if (!hasFailed(span)) return undefined;
  const detail = [...new Set([stringOf(attributes[attr.ATTR_ERROR_TYPE]), status.message])].filter(Boolean).join(": ");
  return { label: "Failed", tone: "error", icon: "error", detail };
}

function incompleteOf({ attributes }: SpanRecord): Mark | undefined {
  const detail = stringOf(attributes[attr.ATTR_INCOMPLETE]);
  return detail ? { label: "Incomplete", tone: "warning", icon: "waiting", detail } : undefined;
}

function uncertaintyOf({ attributes }: SpanRecord): Mark | undefined {
  if (!attributes[ATTR_RESULT_UNCERTAIN]) return undefined;
  const detail = "Calls overlapped and came with no ids, so this may be another call's result.";
  return { label: "Uncertain result", tone: "neutral", icon: "diff", detail };
}

/** Everything that happened to a span besides being allowed and succeeding. */
export function marksOf(span: SpanRecord): Mark[] {
  return [decisionOf, failureOf, approvalOf, incompleteOf, uncertaintyOf].flatMap((markOf) => markOf(span) ?? []);
}
