/** One conversation out of the spans of one run or many, each of which repeats the history before it. */
import type { SpanRecord } from "../../collector/api-types.ts";
import { type Attributes, stringOf } from "../../collector/span.ts";
import { type TreeNode, treeOf } from "../../collector/span-tree.ts";
import { entryOf } from "../../collector/store/figures.ts";
import { ATTR_MIMORI_SEQUENCES } from "../../collector/store/span-facts.ts";
import * as attr from "../../core/attributes.ts";
import { History } from "./history.ts";
import { kindOf, marksOf } from "./span-labels.ts";
import { inputOf, outputOf, type Turn } from "./turns.ts";

/** With no turn, the span speaks for itself: a tool call, or a model call that was stopped or failed. */
export interface Entry {
  span: SpanRecord;
  /** The innermost agent around the span, else its service. */
  readonly agent: string;
  readonly turn?: Turn;
}

const idOf = ({ attributes }: SpanRecord): unknown => attributes[attr.ATTR_TOOL_CALL_ID];
const toolOf = ({ attributes }: SpanRecord): unknown => attributes[attr.ATTR_TOOL_NAME];

function agentsOf(spans: readonly SpanRecord[]): Map<SpanRecord | undefined, string> {
  const names = new Map<TreeNode | undefined, string | undefined>();
  const agents = new Map<SpanRecord | undefined, string>();
  for (const node of treeOf(spans)) {
    const name = stringOf(node.span?.attributes[attr.ATTR_AGENT_NAME]) ?? names.get(node.parent);
    names.set(node, name);
    agents.set(node.span, name ?? stringOf(node.span?.resource?.[attr.ATTR_SERVICE_NAME]) ?? "");
  }
  return agents;
}

/** MIMORI's events have whole milliseconds, and many share one. */
function inOrder(spans: readonly SpanRecord[]): SpanRecord[] {
  const numberOf = ({ attributes }: SpanRecord): number => Number([attributes[ATTR_MIMORI_SEQUENCES]].flat()[0]) || 0;
  return spans.toSorted((a, b) => numberOf(a) - numberOf(b));
}

/** Whether a call that a message quotes is shown by a span of its own. */
function tracedCalls(spans: readonly SpanRecord[]): (part: Attributes) => boolean {
  const tools = spans.filter((span) => kindOf(span) === "tool" && attr.ATTR_TOOL_ARGUMENTS in span.attributes);
  const [ids, names] = [new Set(tools.map(idOf)), new Set(tools.map(toolOf))];
  const namesWithNoId = new Set(tools.filter((span) => !idOf(span)).map(toolOf));
  return ({ type, id, name }) =>
    type === "tool_call" && (id ? ids.has(id) || namesWithNoId.has(name) : names.has(name));
}

/** The tool calls whose results no model has been sent yet. */
class Unanswered {
  private readonly byId = new Map<unknown, Entry>();
  private readonly byAgent = new Map<string, Entry[]>();

  add(entry: Entry): void {
    this.byId.set(idOf(entry.span), entry);
    entryOf(this.byAgent, entry.agent, () => []).push(entry);
  }

  /** Whether a call's entry shows this result. One that has none of its own is given it. */
  takes(agent: string, { type, id, name, response, result = response }: Attributes): boolean {
    if (type !== "tool_call_response") return false;
    const named = id ? this.byId.get(id) : undefined;
    const fits = ({ span }: Entry): boolean => !(id && idOf(span)) && (!name || name === toolOf(span));
    const [entry, ...others] = named ? [named] : (this.byAgent.get(agent) ?? []).filter(fits);
    if (!entry) return false;
    this.byId.delete(id);
    const hasResult = ({ span }: Entry): boolean => (span.attributes[attr.ATTR_TOOL_RESULT] ?? "") !== "";
    if ([entry, ...others].every(hasResult)) return true;
    // A veto's message is on the entry already.
    if (others.length > 0 || marksOf(entry.span).length > 0) return others.length === 0;
    entry.span = { ...entry.span, attributes: { ...entry.span.attributes, [attr.ATTR_TOOL_RESULT]: result } };
    return true;
  }

  /** Without an id, a result can only be that of a call since the agent's last turn. */
  endTurn(agent: string): void {
    this.byAgent.delete(agent);
  }
}

/** `spans` are each run's in order of start, and the runs oldest first. */
export function transcriptOf(spans: readonly SpanRecord[], uncounted: readonly string[]): Entry[] {
  const runs = new Map<string, SpanRecord[]>();
  for (const span of spans) entryOf(runs, span.traceId, () => []).push(span);
  const repeats = new Set(uncounted);
  const isTraced = tracedCalls(spans);
  const [history, unanswered, entries] = [new History(), new Unanswered(), [] as Entry[]];
  const hasMessages = (span: SpanRecord): boolean => attr.ATTR_INPUT_MESSAGES in span.attributes;

  function addTurns(span: SpanRecord, agent: string): void {
    const output = outputOf(span);
    for (const { role, parts } of [...history.add(agent, inputOf(span), output), ...output]) {
      const shown = parts.filter((part) => !isTraced(part) && !unanswered.takes(agent, part));
      if (shown.length > 0) entries.push({ span, agent, turn: { role, parts: shown } });
    }
    unanswered.endTurn(agent);
  }

  for (const run of runs.values()) {
    history.beginRun();
    const agents = agentsOf(run);
    const isChat = (span: SpanRecord): boolean =>
      kindOf(span) === "model" && span.attributes[attr.ATTR_OPERATION] !== "embeddings";
    const speaks = run.some((span) => isChat(span) && hasMessages(span))
      ? isChat
      : (span: SpanRecord) => kindOf(span) === "agents";
    for (const span of inOrder(run)) {
      const [kind, entry] = [kindOf(span), { span, agent: agents.get(span) as string }];
      if (speaks(span) && !repeats.has(span.spanId)) addTurns(span, entry.agent);
      if (kind === "tool") unanswered.add(entry);
      if (kind === "tool" || kind === "retrieval" || (kind === "model" && marksOf(span).length > 0))
        entries.push(entry);
    }
  }
  return entries;
}
