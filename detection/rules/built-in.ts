import { LiteralPrefilter } from "../../core/literal-prefilter.ts";
import type { Surface } from "../../core/pipeline/verdict.ts";
import { type Detector, type Range, rangesOf } from "../../core/redaction/secrets.ts";
import { PACK, type PackRule } from "./pack.ts";
import { matches, NONE, type Rule, type RuleAction, type RuleSet, SURFACES, union } from "./rule.ts";
import { secretWatch } from "./watch-secret.ts";

/** By the name of a rule or of a category. */
export type PackOverrides = Readonly<Record<string, RuleAction | "off" | undefined>>;

const GAP = String.raw`[\s_*-]*`;
const SPELLINGS: Record<string, string> = {
  " ": GAP,
  a: "[a4]",
  e: "[e3]",
  i: "[i1]",
  l: "[l1]",
  o: "[o0]",
  s: "[s5]",
  t: "[t7]",
};

function compile({ phrases = [], patterns = [], except }: PackRule): Detector {
  const spelt = phrases.map((phrase) =>
    phrase.replace(/\\.|\[.*?\]|[ aeilost]/g, (piece) => SPELLINGS[piece] ?? piece),
  );
  return {
    pattern: new RegExp([...spelt, ...patterns.map(({ source }) => source)].join("|"), "gim"),
    confirm: except && ((found) => !except.test(found)),
  };
}

/** A rule of the pack, whose patterns are compiled when a literal first calls for them. */
class Compiled {
  readonly entry: PackRule;
  private detector: Detector | undefined;
  private sticky: RegExp | undefined;

  constructor(entry: PackRule) {
    this.entry = entry;
    this.detector = entry.secret;
  }

  ranges(text: string): Iterable<Range> {
    this.detector ??= compile(this.entry);
    return text.search(this.detector.pattern) < 0 ? [] : rangesOf(this.detector, text);
  }

  /** Whether a match begins at the literal at `start`, or `undefined` if only a search of the whole text can tell. */
  matchesAt(text: string, start: number): boolean | undefined {
    if (!this.entry.startsWithLiteral) return undefined;
    this.detector ??= compile(this.entry);
    const { pattern, confirm } = this.detector;
    this.sticky ??= new RegExp(pattern.source, pattern.flags.replace("g", "y"));
    this.sticky.lastIndex = start;
    const found = this.sticky.exec(text);
    if (!found) return false;
    // Trying each further literal inside a long rejected match would take quadratic time.
    const context = found[1]?.length ?? 0;
    return !confirm || confirm(found[0].slice(context), text, start + context) ? true : undefined;
  }
}

const COMPILED = PACK.map((entry) => new Compiled(entry));

/** One rule a surface, since its action differs by surface. */
function ruleOn(surface: Surface, compiled: Compiled, overrides: PackOverrides): Rule | undefined {
  const { name, description, category, severity, secret, on } = compiled.entry;
  const chosen = overrides[name] ?? overrides[category];
  const action = on[surface] && (chosen ?? on[surface]);
  if (!action || action === "off") return undefined;
  const watch = secret && on.output === "modify" ? secretWatch(secret) : undefined;
  return {
    name,
    description,
    category,
    severity,
    on: [surface],
    action,
    deniesIf: !chosen && action === "deny" ? (secret ? "sent" : "run") : undefined,
    allowsEcho: !chosen && action === "modify",
    taints: surface === "tool_result" && !secret,
    ranges: (text) => compiled.ranges(text),
    watch,
  };
}

function bitsOf(isSet: (entry: PackRule, index: number) => boolean): number {
  return PACK.reduce((bits, entry, index) => (isSet(entry, index) ? bits | (1 << index) : bits), 0);
}

/** By the rules that they serve, which input and results have in common. */
const prefilters = new Map<number, LiteralPrefilter>();

function prefilterOf(rules: number): LiteralPrefilter {
  const groups = PACK.map((entry, index) => (rules & (1 << index) ? entry.literals : []));
  const prefilter =
    prefilters.get(rules) ??
    new LiteralPrefilter(
      groups,
      bitsOf(({ secret }) => !secret),
    );
  prefilters.set(rules, prefilter);
  return prefilter;
}

function matcherOf(rules: readonly (Rule | undefined)[]): (text: string) => readonly Rule[] {
  let prefilter: LiteralPrefilter | undefined;
  let certain = 0;
  const confirm = (text: string, index: number, start: number): boolean => {
    const matched = COMPILED[index]?.matchesAt(text, start);
    if (matched) certain |= 1 << index;
    return matched !== false;
  };
  const among = (likely: number, text: string): Rule[] =>
    rules.filter(
      (rule, index): rule is Rule =>
        (certain & (1 << index)) !== 0 || ((likely & (1 << index)) !== 0 && matches(rule as Rule, text)),
    );
  return (text) => {
    prefilter ??= prefilterOf(bitsOf((_, index) => rules[index] !== undefined));
    certain = 0;
    const likely = prefilter.groupsIn(text, confirm);
    return likely === 0 ? NONE : among(likely, text);
  };
}

export function builtInRules(overrides: PackOverrides = {}): RuleSet {
  const bySurface = SURFACES.map((surface) => COMPILED.map((compiled) => ruleOn(surface, compiled, overrides)));
  const matchers = bySurface.map(matcherOf);
  return {
    rules: bySurface.flat().filter((rule) => rule !== undefined),
    matching(text, folded, surface) {
      const match = matchers[SURFACES.indexOf(surface)] as (text: string) => readonly Rule[];
      // Reading a backslash as an escape can also hide a word, as in \rm.
      const alsoRaw = surface === "tool_call" && folded !== text && text.includes("\\");
      return alsoRaw ? union(match(folded), match(text)) : match(folded);
    },
  };
}
