/** What a team is told of by webhook, besides findings and decisions. A notice holds names and ids, and no content. */

import * as attr from "../../core/attributes.ts";
import { maskedId } from "../../core/redaction/ids.ts";
import { redact } from "../../core/redaction/index.ts";
import { ATTR_QUOTA_NAME, ATTR_QUOTA_PER, ATTR_QUOTA_RESETS } from "../../guards/limits/quotas/attributes.ts";
import type { ApprovalAsk } from "../../guards/tools/approval/wire.ts";
import { approvalPath, tracePath } from "../dashboard-paths.ts";
import { isVetoed, type SpanRecord } from "../span.ts";
import { labelOf } from "../store/span-facts.ts";
import { inert, slackMessage } from "./slack.ts";

const DAY_MS = 86_400_000;
/** A replica's spool may bring a refusal long after its window has ended. */
const LATE_SPANS_MS = 8 * DAY_MS;
const BUDGET_SPENT = /^the budget of (.+) is spent$/;

export interface Facts {
  readonly tool?: string;
  readonly agent?: string;
  readonly user_id?: string;
  readonly tenant?: string;
  readonly session_id?: string;
  readonly trace_id?: string;
  readonly approval_id?: string;
  readonly [more: string]: string | number | undefined;
}

export interface Notice {
  readonly type: "held" | "budget" | "quota" | "threshold";
  /** Users' text in it is inert. */
  readonly headline: string;
  readonly facts: Facts;
  /** In the dashboard. */
  readonly path: string;
}

export interface Occasion {
  readonly notice: Notice;
  /** No other notice with this key is sent, by any collector, before `quietUntilMs`. */
  readonly key: readonly unknown[];
  readonly quietUntilMs: number;
}

export function bodyOf({ type, headline, facts, path }: Notice, base: string): object {
  const { tool, agent, user_id, tenant, session_id } = facts;
  const shown = { Tool: tool, Agent: agent, User: user_id, Tenant: tenant, Session: session_id };
  return { type, ...slackMessage(headline, shown, base + path), notice: { ...facts, url: base + path } };
}

/** An approver may see an id that holds a secret or personal data. A chat channel may not. */
const asRecorded = (id: string | undefined): string | undefined => (id && redact(id) !== id ? maskedId(id) : id);

export function heldCall(id: string, ask: ApprovalAsk): Notice {
  const { tool, agent, trace_id } = ask;
  const [user_id, tenant, session_id] = [ask.user_id, ask.tenant, ask.session_id].map(asRecorded);
  const facts = { approval_id: id, tool, agent, user_id, tenant, session_id, trace_id };
  return { type: "held", headline: `a call to ${inert(tool)} is waiting for approval.`, facts, path: approvalPath(id) };
}

/** Answers where a span met a budget or quota that was spent, whether or not the mode let the guard refuse it. */
export function spentLimit(span: SpanRecord): Occasion | undefined {
  const { attributes, traceId } = span;
  if (attributes[attr.ATTR_GUARD_VERDICT] !== "deny") return undefined;
  const text = (key: string): string | undefined => labelOf(attributes[key]);
  const [user_id, tenant, session_id] = [attr.ATTR_USER_ID, attr.ATTR_TENANT_ID, attr.ATTR_CONVERSATION_ID].map(text);
  const agent = text(attr.ATTR_AGENT_NAME) ?? labelOf(span.resource[attr.ATTR_SERVICE_NAME]);
  const facts = { tool: text(attr.ATTR_TOOL_NAME), agent, user_id, tenant, session_id, trace_id: traceId };
  const path = tracePath(traceId, span.spanId);
  const outcome = isVetoed(span) ? "A call was refused." : "The mode let the call through.";
  const session = [tenant, user_id, session_id ?? [traceId]];
  const quota = text(ATTR_QUOTA_NAME);
  if (quota !== undefined) {
    const [per = "all", resets_ms] = [text(ATTR_QUOTA_PER), Number(attributes[ATTR_QUOTA_RESETS]) || 0];
    const owner = per === "session" ? session : per === "user" ? [tenant, user_id] : per === "tenant" && tenant;
    const headline = `the quota ${inert(quota)} is spent${owner === false ? "" : ` for a ${per}`}. ${outcome}`;
    return {
      notice: { type: "quota", headline, facts: { ...facts, quota, per, resets_ms }, path },
      key: ["quota", quota, owner, resets_ms],
      quietUntilMs: Math.max(resets_ms, Date.now()) + LATE_SPANS_MS,
    };
  }
  const budget = text(attr.ATTR_GUARD_NAME) === "budget" && text(attr.ATTR_GUARD_REASON)?.match(BUDGET_SPENT)?.[1];
  if (!budget) return undefined;
  const headline = `a session has spent its budget of ${inert(budget)}. ${outcome}`;
  return {
    notice: { type: "budget", headline, facts: { ...facts, budget }, path },
    key: ["budget", budget, session],
    quietUntilMs: Date.now() + LATE_SPANS_MS,
  };
}
