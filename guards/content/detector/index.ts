import { LimitError } from "../../../core/limits.ts";
import { defineGuard, type Guard } from "../../../core/pipeline/guard.ts";
import type { ModelOperation } from "../../../core/pipeline/model.ts";
import type { ToolOperation } from "../../../core/pipeline/tool.ts";
import { deny, type Finding, type Verdict } from "../../../core/pipeline/verdict.ts";
import { DEFAULT_THRESHOLD, type Scan, scanResult } from "../../../detection/detector/detect.ts";
import { quarantined } from "../../../detection/detector/quarantine.ts";
import { mapTexts } from "../../../detection/values.ts";
import { matchesGlob } from "../../../policy/tool-rules.ts";
import type { Policy } from "../../policy.ts";
import type { PolicyRules } from "../../schema.ts";
import type { Scanner } from "../evaluate.ts";
import {
  changeResults,
  hasResults,
  type PastResult,
  rememberRequest,
  requestOf,
  resultsIn,
  withholding,
} from "./conversation.ts";
import { noteRefusal } from "./refusals.ts";

const NAME = "detector";
const REASON = "the result holds what looks like an injected instruction";
const MAX_REMEMBERED_CALLS = 1000;
const FINDING: Finding = {
  rule: "injected_instruction",
  category: "prompt_injection",
  severity: "high",
  surface: "tool_result",
};

/** The data-flow guard and then the detector ask about the same result. */
const scans = new WeakMap<ToolOperation, { value: unknown; scan: Scan }>();

/** The policy's threshold for a tool's results, unless they are not scored. */
export function thresholdFor({ detector = {} }: PolicyRules, tool: string | undefined): number | undefined {
  const { action, threshold = DEFAULT_THRESHOLD, skip } = detector;
  return action === "off" || (tool !== undefined && skip?.some((pattern) => matchesGlob(pattern, tool)))
    ? undefined
    : threshold;
}

export function scanOf(value: unknown, request: string | undefined, call?: ToolOperation, recurs = false): Scan {
  const known = call && scans.get(call);
  if (known && known.value === value) return known.scan;
  const scan = scanResult(value, request, recurs);
  if (call) scans.set(call, { value, scan });
  return scan;
}

/** Whether a result scores over the policy's threshold. One that is too large to score is not cleared. */
function scoreTest(rules: PolicyRules) {
  const recurs = (rules.detector?.action ?? "flag") !== "flag";
  return (value: unknown, request: string | undefined, tool?: string, call?: ToolOperation): boolean => {
    const threshold = thresholdFor(rules, tool);
    try {
      return threshold !== undefined && scanOf(value, request, call, recurs).score >= threshold;
    } catch (error) {
      if (error instanceof LimitError) return true;
      throw error;
    }
  };
}

/** Scores each tool result for an injected instruction, and flags it, cuts the instruction out or withholds the result. */
export function detectorGuard({ rules }: Policy): Guard | undefined {
  const { action = "flag", threshold = DEFAULT_THRESHOLD } = rules.detector ?? {};
  if (action === "off") return undefined;
  const isFlagged = scoreTest(rules);
  /** Calls whose results were scored as their tools returned, and have yet to be met in a history. */
  const scored = new Set<string | undefined>();

  function cutting(value: unknown, request: string | undefined): (text: string) => string {
    const changes = quarantined(value, request, threshold);
    return (text) => changes.get(text) ?? text;
  }

  function judgeResult(call: ToolOperation): Verdict | undefined {
    const { result, toolName } = call;
    if (scored.size >= MAX_REMEMBERED_CALLS) scored.clear();
    if (call.call.callId) scored.add(call.call.callId);
    const request = requestOf(call);
    if (!isFlagged(result, request, toolName, call)) return undefined;
    call.report(FINDING);
    if (action === "flag") return undefined;
    if (action === "deny") return deny(REASON);
    return { action: "modify", reason: REASON, value: mapTexts(result, cutting(result, request)) };
  }

  /** A hand-written loop or a resumed conversation shows its results only here. */
  function judgeHistory(call: ModelOperation): Verdict<readonly unknown[]> | undefined {
    rememberRequest(call);
    // Earlier results were reported on earlier turns, but must be changed on every one.
    return hasResults(call.messages, action === "flag") ? judgeResults(call) : undefined;
  }

  function judgeResults(call: ModelOperation): Verdict<readonly unknown[]> | undefined {
    const { messages } = call;
    const lastAnswer = messages.findLastIndex(({ role }) => role === "assistant");
    const results = resultsIn(call, action === "flag" ? Math.max(0, lastAnswer) : 0);
    const changes = new Map<PastResult, (text: string) => string>();
    for (const result of results) {
      const { value, request } = result;
      const isNews = result.index > lastAnswer && !scored.delete(result.callId);
      if ((action === "flag" && !isNews) || !isFlagged(value, request, result.tool)) continue;
      if (isNews) call.report(FINDING);
      if (action !== "flag")
        changes.set(result, action === "deny" ? withholding(NAME, REASON) : cutting(value, request));
    }
    return changeResults(call, changes, REASON);
  }

  return defineGuard({ name: NAME, tool: { result: judgeResult }, model: { input: judgeHistory }, ended: noteRefusal });
}

export function detectorScanner({ rules }: Policy): Scanner {
  const { action = "flag", threshold = DEFAULT_THRESHOLD } = rules.detector ?? {};
  const isFlagged = scoreTest(rules);
  return (text, { surface, userRequest }) => {
    if (surface !== "tool_result" || !isFlagged(text, userRequest)) return { allowed: true, findings: [] };
    if (action === "deny") return { allowed: false, findings: [FINDING], reason: REASON };
    const modified = action === "quarantine" ? quarantined(text, userRequest, threshold).get(text) : undefined;
    return { allowed: true, findings: [FINDING], modified };
  };
}
