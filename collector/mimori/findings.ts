/** What the rules find in MIMORI's events, where one poisoned result is repeated by each chain and prompt after it. */

import { textOf } from "../../core/messages.ts";
import type { Finding, Surface } from "../../core/pipeline/verdict.ts";
import type { EventType } from "../../exporter/mimori/events.ts";
import type { Detector } from "../ingest/detector.ts";
import { type Attributes, objectOf } from "../span.ts";
import { linesOf } from "../texts/histories.ts";
import { type MimoriEvent, repeatsResult } from "./pairing.ts";
import { promptOf } from "./prompts.ts";
import { literalOf } from "./python-literal.ts";

const SURFACES_OF: Record<EventType, Surface[]> = {
  llm_start: ["input"],
  llm_end: ["output"],
  tool_start: ["tool_call"],
  tool_end: ["tool_result"],
  chain_start: ["input"],
  chain_end: ["output"],
  agent_action: ["tool_call", "input"],
  manual: ["input", "tool_call"],
};

/** What MIMORI's client saw before it masked the payload, with the category of each. */
const SIGNALS = { cloud_metadata_probe: "threat", credential_exposure: "data_exfiltration" };

export function findingsIn(type: EventType, payload: Attributes, detector: Detector): Finding[] {
  const { _mimori_security: security, ...content } = payload;
  if (typeof content.input === "string") content.input = literalOf(content.input);
  // The rules remember a message that they have read, but not a history that has grown.
  if (Array.isArray(content.prompts))
    content.prompts = content.prompts.map((prompt) => (typeof prompt === "string" ? linesOf(prompt) : prompt));
  const { version, signals } = objectOf(security);
  const [surface] = SURFACES_OF[type] as [Surface];
  const signalled = Object.entries(SIGNALS)
    .filter(([signal]) => version === 1 && Array.isArray(signals) && signals.includes(signal))
    .map(([rule, category]): Finding => ({ rule, category, severity: "critical", surface }));
  const found = SURFACES_OF[type].flatMap((each) => detector.findingsIn({ value: content, surface: each }));
  return [...new Map([...found, ...signalled].map((finding) => [finding.rule, finding])).values()];
}

type Known = Pick<Finding, "rule"> & { surface: string };

/** Whether the finding is in something that this event is the first to carry. */
function isOwn(event: MimoriEvent, { rule }: Finding, known: readonly Known[], detector: Detector): boolean {
  if (event.type !== "llm_start") return !/^(chain_|agent_action)/.test(event.type);
  const { messages, speakers } = promptOf(event.payload);
  if (speakers === "unknown") return !known.some((other) => other.rule === rule && other.surface === "tool_result");
  const lastTurn = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const value = lastTurn.filter(({ role }) => role === "user").map(({ parts }) => textOf({ role: "user", parts }));
  return detector.findingsIn({ value, surface: "input" }).some((found) => found.rule === rule);
}

/** A finding in repeated content is kept only if the session has none of its rule, so nothing goes unreported. */
export function withoutEchoes(
  events: readonly MimoriEvent[],
  stored: readonly Known[],
  detector: Detector,
): MimoriEvent[] {
  const known = [...stored];
  const bySequence = new Map(events.map((event) => [event.sequence, event]));
  const own = events.map((event) => {
    const isRepeat = repeatsResult(bySequence.get(event.sequence - 2), event);
    const findings = event.findings.filter((finding) => !isRepeat && isOwn(event, finding, known, detector));
    known.push(...findings);
    return findings;
  });
  const rules = new Set(known.map(({ rule }) => rule));
  return events.map((event, place) => ({
    ...event,
    findings: event.findings.filter(
      (finding) => own[place]?.includes(finding) || (!rules.has(finding.rule) && rules.add(finding.rule)),
    ),
  }));
}
