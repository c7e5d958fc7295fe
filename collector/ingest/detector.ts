import * as attr from "../../core/attributes.ts";
import type { Finding, Surface } from "../../core/pipeline/verdict.ts";
import type { RuleEngine } from "../../detection/rules/engine.ts";
import { findingOf, type Rule, SURFACES } from "../../detection/rules/rule.ts";
import { ruleEngine } from "../../guards/content/rules/policy-engine.ts";
import type { PolicyRules } from "../../guards/schema.ts";
import type { Log } from "../access/audit-log.ts";
import type { RuleSummary, RuleTrial, TrialMatch } from "../api-types.ts";
import type { ControlStore } from "../control/index.ts";
import { notFound } from "../http.ts";
import type { SpanEvent, SpanRecord } from "../span.ts";
import { entryOf } from "../store/figures.ts";
import { structureIn } from "../texts/structure.ts";
import { type Passage, passagesOf } from "./passages.ts";

/** How long a rule that was switched at another collector may keep its old state here. */
const REFRESH_MS = 1000;

function rulesByName(engine: RuleEngine): Map<string, Rule> {
  return new Map(SURFACES.flatMap((surface) => engine.rulesOn(surface)).map((rule) => [rule.name, rule]));
}

/** The guards' rule engine, applied to content that has already been used. */
export class Detector {
  private readonly control: ControlStore;
  private policy!: PolicyRules;
  private engine!: RuleEngine;
  private disabled: ReadonlySet<string> = new Set();
  private refreshedAt = 0;

  constructor(control: ControlStore, policy: PolicyRules) {
    this.control = control;
    this.usePolicy(policy);
  }

  usePolicy(policy: PolicyRules): void {
    this.policy = policy;
    this.engine = ruleEngine(policy);
  }

  /** The rules remember the texts that they have read. */
  forget(): void {
    this.usePolicy(this.policy);
  }

  /** Learns which rules are switched off. Call it before a batch. */
  async refresh(): Promise<void> {
    if (Date.now() - this.refreshedAt < REFRESH_MS) return;
    this.disabled = await this.control.disabledRules.names();
    this.refreshedAt = Date.now();
  }

  findingsIn({ value, surface, tool }: Passage): Finding[] {
    const rules = this.engine.scan(value, surface, tool);
    return rules.filter(({ name }) => !this.disabled.has(name)).map((rule) => findingOf(rule, surface));
  }

  /** What a text would raise on these surfaces, read as a span's attribute is. */
  async trial(text: string, surfaces: readonly Surface[], tool?: string): Promise<RuleTrial> {
    await this.refresh();
    const matches = new Map<string, TrialMatch>();
    for (const surface of surfaces) {
      const value = surface === "tool_call" || surface === "tool_result" ? structureIn(text) : text;
      for (const rule of this.engine.scan(value, surface, tool)) {
        entryOf(matches, rule.name, () => ({ ...findingOf(rule, surface), surfaces: [] })).surfaces.push(surface);
      }
    }
    const whereOff = (isOff: boolean) => [...matches.values()].filter(({ rule }) => this.disabled.has(rule) === isOff);
    return { findings: whereOff(false), switched_off: whereOff(true) };
  }

  /** Adds an event for each finding that the span does not have already, and answers with those. */
  inspect(span: SpanRecord): SpanEvent[] {
    const added: SpanEvent[] = [];
    let known: Set<string> | undefined;
    for (const passage of passagesOf(span)) {
      for (const finding of this.findingsIn(passage)) {
        known ??= new Set(
          span.events
            .filter(({ name }) => name === attr.EVENT_FINDING)
            .map(({ attributes }) => JSON.stringify([attributes.rule, attributes.surface, attributes.about])),
        );
        const key = JSON.stringify([finding.rule, finding.surface, passage.about]);
        if (known.has(key)) continue;
        known.add(key);
        const attributes = { ...finding, source: "collector", about: passage.about };
        added.push({ name: attr.EVENT_FINDING, timeMs: span.endMs, attributes });
      }
    }
    for (const event of added) span.events.push(event);
    return added;
  }

  async list(): Promise<RuleSummary[]> {
    this.refreshedAt = 0;
    await this.refresh();
    const counts = await this.control.findings.counts();
    const own = rulesByName(ruleEngine({ ...this.policy, builtin_rules: false }));
    return [...rulesByName(this.engine).values()].map(({ name, description, category, severity, message }) => {
      return {
        id: name,
        name,
        description: description ?? message ?? "",
        category,
        severity,
        surfaces: SURFACES.filter((surface) => this.engine.rulesOn(surface).some((rule) => rule.name === name)),
        origin: own.has(name) ? "policy" : "built-in",
        enabled: !this.disabled.has(name),
        findings: counts.reduce((sum, { rule, total }) => (rule === name ? sum + total : sum), 0),
      };
    });
  }

  async setEnabled(name: string, enabled: boolean, log: Log): Promise<void> {
    if (!rulesByName(this.engine).has(name)) throw notFound("rule");
    await this.control.disabledRules.setEnabled(name, enabled, log);
    this.refreshedAt = 0;
  }
}
