import { parseArguments } from "../../core/messages.ts";
import { defineGuard, type Guard } from "../../core/pipeline/guard.ts";
import type { ModelOperation, TextRewrite } from "../../core/pipeline/model.ts";
import type { Operation } from "../../core/pipeline/operation.ts";
import type { ToolOperation } from "../../core/pipeline/tool.ts";
import { type Denial, deny, type Surface, type Verdict } from "../../core/pipeline/verdict.ts";
import { TextCache } from "../../core/text-cache.ts";
import type { Scanner } from "../evaluate.ts";
import type { Policy } from "../policy/policy.ts";
import { LIMIT_CATEGORY, RuleEngine, rewriteData, rewriteText, rewriteValue } from "./engine.ts";
import { type Hit, rewriteHistory, scanHistory } from "./history.ts";
import { liveScan } from "./live.ts";
import { findingOf, type Rule } from "./rule.ts";
import { LimitError, textsIn } from "./values.ts";

const MAX_REMEMBERED_RESULTS = 1000;

function denialOf(rules: readonly Rule[]): Denial | undefined {
  const rule = rules.find(({ action }) => action === "deny");
  if (!rule) return undefined;
  if (rule.category === LIMIT_CATEGORY) return deny(rule.message as string);
  return deny(`the content matches the rule ${rule.name} (${rule.category})`, rule.message);
}

function modifying(rules: readonly Rule[]): Rule[] {
  return rules.filter(({ action }) => action === "modify");
}

function modification<Value>(rules: readonly Rule[], change: () => Value | undefined): Verdict<Value> | undefined {
  if (rules.length === 0) return undefined;
  const matched = `text that matches the rule ${[...new Set(rules.map(({ name }) => name))].join(", ")}`;
  try {
    const value = change();
    if (value === undefined) return deny(`${matched} could not be replaced`);
    return { action: "modify", reason: `${matched} is replaced`, value };
  } catch (error) {
    if (error instanceof LimitError) return deny(error.message);
    throw error;
  }
}

function report(operation: Operation, rules: readonly Rule[], surface: Surface): void {
  for (const rule of rules) operation.report(findingOf(rule, surface));
}

/** Applies content rules to input, tool arguments, tool results and output. */
export function contentGuard({ rules: policy }: Policy): Guard | undefined {
  if (policy.builtin_rules === false && !policy.rules && !policy.rule_packs) return undefined;
  const engine = new RuleEngine(policy);
  const changesArguments = modifying(engine.rulesOn("tool_call")).length > 0;
  const actingOnOutput = engine.rulesOn("output").filter(({ action }) => action !== "flag");
  /** An app can change an object between turns, so only a mode that stops nothing goes by identity. */
  const scannedObjects = new WeakMap<object, readonly Rule[]>();
  const sightings = new TextCache(() => ({ reported: false }));
  /** Calls whose results were reported on their own spans, and have yet to be met in a history. */
  const reportedResults = new Set<string | undefined>();

  function changeArguments(call: ToolOperation): Verdict | undefined {
    const found = engine.scan(call.arguments, "tool_call", call.toolName);
    // A change must not hide what another rule denies.
    const rules = denialOf(found) ? [] : modifying(found);
    if (call.gate.mode === "block") report(call, rules, "tool_call");
    return modification(rules, () => rewriteValue(call.arguments, rules));
  }

  function judgeArguments(call: ToolOperation): Verdict | undefined {
    const found = engine.scan(call.arguments, "tool_call", call.toolName);
    report(call, found, "tool_call");
    return denialOf(found);
  }

  function judgeResult(call: ToolOperation): Verdict | undefined {
    const found = engine.scan(call.result, "tool_result", call.toolName);
    if (found.length === 0) return undefined;
    report(call, found, "tool_result");
    if (reportedResults.size >= MAX_REMEMBERED_RESULTS) reportedResults.clear();
    const denial = denialOf(found);
    if (call.call.callId && !(denial && call.gate.mode === "block")) reportedResults.add(call.call.callId);
    const rules = modifying(found);
    return denial ?? modification(rules, () => rewriteValue(call.result, rules));
  }

  /** A hit is news when its message follows the last answer, or when this process has not met it before. */
  function isNews({ index, content, callId, rules }: Hit, lastAnswer: number): boolean {
    if (rules[0]?.category === LIMIT_CATEGORY) return index > lastAnswer;
    // The cache keeps no very short or very long text.
    const sighting = sightings.get(`seen in history ${textsIn(content).join("").slice(0, 100_000)}`);
    const known = sighting.reported;
    sighting.reported = true;
    return !reportedResults.delete(callId) && (index > lastAnswer || !known);
  }

  function judgeInput(call: ModelOperation): Verdict<readonly unknown[]> | undefined {
    const hits = scanHistory(engine, call.messages, call.gate.mode === "block" ? undefined : scannedObjects);
    if (hits.length === 0) return undefined;
    const lastAnswer = call.messages.findLastIndex(({ role }) => role === "assistant");
    for (const hit of hits) if (isNews(hit, lastAnswer)) report(call, hit.rules, hit.surface);

    const stopping = hits.filter(({ surface, rules }) => surface === "input" || rules[0]?.category === LIMIT_CATEGORY);
    const denial = denialOf(stopping.flatMap(({ rules }) => rules));
    if (denial) return denial;
    // A denied tool result is withheld, as it is where Belay runs the tool, and the conversation goes on.
    const change = (text: string, { rules, surface }: Hit): string => {
      const withheld = denialOf(rules) && denialOf(engine.scan(text, surface).filter((rule) => rules.includes(rule)));
      if (withheld) return `Belay withheld this result. Reason (content): ${withheld.reason}.`;
      return rewriteData(text, modifying(rules));
    };
    const acting = hits.filter(({ rules }) => rules.some(({ action }) => action !== "flag"));
    const rules = acting.flatMap((hit) => hit.rules).filter(({ action }) => action !== "flag");
    return modification(rules, () => (call.gate.mode === "block" ? rewriteHistory(call, acting, change) : []));
  }

  function judgeOutput(call: ModelOperation): Verdict<TextRewrite> | undefined {
    const answers = (call.response?.messages ?? []).map(({ parts }) =>
      parts.filter((part) => part.type === "text").map(({ content }) => content),
    );
    // The app may read an answer's parts one by one, or joined.
    const found = engine.scan(
      answers.flatMap((texts) => (texts.length > 1 ? [...texts, texts.join("")] : texts)),
      "output",
    );
    if (found.length === 0) return undefined;
    report(call, found, "output");
    const rules = modifying(found);
    const rewrite: TextRewrite = (text) => rewriteText(text, rules);
    const spansParts = (texts: string[]): boolean =>
      texts.length > 1 && texts.map(rewrite).join("") !== rewrite(texts.join(""));
    return denialOf(found) ?? modification(rules, () => (answers.some(spansParts) ? undefined : rewrite));
  }

  return defineGuard({
    name: "content",
    tool: { arguments: changesArguments ? changeArguments : undefined, rules: judgeArguments, result: judgeResult },
    model: {
      input: judgeInput,
      output: judgeOutput,
      live: () => (actingOnOutput.length > 0 ? liveScan(actingOnOutput) : undefined),
    },
  });
}

export function contentScanner({ rules: policy }: Policy): Scanner {
  const engine = new RuleEngine(policy);
  return (text, { surface }) => {
    // Arguments are judged as the values that the tool would get.
    const found = engine.scan(surface === "tool_call" ? parseArguments(text) : text, surface);
    const denial = denialOf(found);
    const rules = modifying(found);
    return {
      allowed: !denial,
      findings: found.map((rule) => findingOf(rule, surface)),
      reason: denial?.reason,
      modified: denial || rules.length === 0 ? undefined : rewriteData(text, rules),
    };
  };
}
