import { styleText } from "node:util";
import { hasFailed, isStoppedByVeto, type SpanRecord, titleOf } from "../../collector/span.ts";
import { rootsOf } from "../../collector/span-tree.ts";
import * as attr from "../../core/attributes.ts";
import { dollars, duration, printable } from "./format.ts";

const MAX_ARGUMENT_CHARS = 100;
/** Deeper spans are indented no further, or the output would grow with the square of the depth. */
const MAX_INDENT_CHARS = 120;

function paint(style: "red" | "yellow" | "dim", text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

function outcome(span: SpanRecord): string | undefined {
  const { attributes } = span;
  const why = printable(`${attributes[attr.ATTR_GUARD_NAME]}: ${attributes[attr.ATTR_GUARD_REASON]}`);
  const action = attributes[attr.ATTR_GUARD_ACTION] ?? "allow";
  const verdict = attributes[attr.ATTR_GUARD_VERDICT] ?? "allow";
  if (action === "deny") return paint("red", `VETOED by ${why}`);
  if (isStoppedByVeto(span)) return paint("yellow", "stopped by a veto");
  if (hasFailed(span)) return paint("red", printable(`failed: ${attributes[attr.ATTR_ERROR_TYPE] ?? "error"}`));
  if (action !== "allow") return paint("yellow", `${printable(action)} by ${why}`);
  if (verdict === "ask") return paint("yellow", `needs approval by ${why}`);
  if (verdict !== "allow") return paint("yellow", `would ${printable(verdict)} by ${why}`);
  return attributes[attr.ATTR_INCOMPLETE] ? paint("yellow", printable(attributes[attr.ATTR_INCOMPLETE])) : undefined;
}

function describe(span: SpanRecord): string {
  const { attributes } = span;
  const facts = [duration(span.endMs - span.startMs)];
  const [input, cost] = [attributes[attr.ATTR_INPUT_TOKENS], attributes[attr.ATTR_COST_USD]];
  if (input !== undefined) facts.push(`${input} in, ${attributes[attr.ATTR_OUTPUT_TOKENS] ?? 0} out`);
  if (typeof cost === "number") facts.push(dollars(cost));
  const args = String(attributes[attr.ATTR_TOOL_ARGUMENTS] ?? "");
  if (args) facts.push(args.length > MAX_ARGUMENT_CHARS ? `${args.slice(0, MAX_ARGUMENT_CHARS)}…` : args);
  const findings = span.events.filter(({ name }) => name === attr.EVENT_FINDING).map((event) => event.attributes.rule);
  const flagged = findings.length > 0 && paint("yellow", printable(`flagged: ${[...new Set(findings)].join(", ")}`));
  return [printable(titleOf(span)), paint("dim", printable(facts.join("  "))), flagged, outcome(span)]
    .filter(Boolean)
    .join("  ");
}

/** Spans in order of start, as a tree. One whose parent never arrived stands at the top level. */
export function renderTree(spans: readonly SpanRecord[]): string {
  const lines: string[] = [];
  const pending = rootsOf(spans)
    .reverse()
    .map((node) => ({ node, branch: "", indent: "" }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, branch, indent } = next;
    lines.push(branch + describe(node.span));
    for (const [place, child] of node.children.toReversed().entries()) {
      const last = place === 0;
      const deeper = indent.length < MAX_INDENT_CHARS ? indent + (last ? "   " : "│  ") : indent;
      pending.push({ node: child, branch: indent + (last ? "└─ " : "├─ "), indent: deeper });
    }
  }
  return lines.join("\n");
}
