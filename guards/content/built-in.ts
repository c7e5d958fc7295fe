import { Cues } from "../../core/cues.ts";
import type { Surface } from "../../core/pipeline/verdict.ts";
import { type Detector, rangesOf, type SecretDetector } from "../../core/redaction/secrets.ts";
import { PACK, type PackRule } from "./pack.ts";
import { matches, type Rule, type RuleAction, type RuleSet, SURFACES, type Watcher } from "./rule.ts";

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
/** No key is still undecided at this length. */
const MAX_UNDECIDED_CHARS = 128;
const NONE: readonly Rule[] = [];

function compile({ phrases = [], patterns = [] }: PackRule): Detector {
  const spelt = phrases.map((phrase) =>
    phrase.replace(/\\.|\[.*?\]|[ aeilost]/g, (piece) => SPELLINGS[piece] ?? piece),
  );
  return { pattern: new RegExp([...spelt, ...patterns.map(({ source }) => source)].join("|"), "gim") };
}

/** A secret begins with one of its cues, so text is held only from where one may be starting. */
function watchSecret({ cues, pattern }: SecretDetector): Watcher {
  const initials = new Set(cues.map((cue) => cue[0]));
  // Only a private key's header has spaces in it.
  const body = cues[0]?.startsWith("-") ? /[A-Z\d -]/ : /[\w-]/;
  let begun: { offset: number; text: string }[] = [];
  let matchedAt = Infinity;
  return (character, offset) => {
    if (matchedAt === Infinity && initials.has(character)) begun.push({ offset, text: "" });
    if (begun.length === 0) return matchedAt;
    begun = begun.filter((start) => {
      start.text += character;
      const { text } = start;
      if (cues.some((cue) => cue.startsWith(text))) return true;
      if (!body.test(character) || !cues.some((cue) => text.startsWith(cue))) return false;
      if (text.length < MAX_UNDECIDED_CHARS && text.search(pattern) < 0) return true;
      matchedAt = Math.min(matchedAt, start.offset);
      return false;
    });
    return Math.min(matchedAt, begun[0]?.offset ?? Infinity);
  };
}

/** One rule a surface, since its action differs by surface. Patterns are compiled when a cue first calls for them. */
function rulesOf(entry: PackRule, override: PackOverrides[string]): Rule[] {
  if (override === "off") return [];
  const { name, category, severity, secret } = entry;
  let detector: Detector | undefined = secret;
  const ranges: Rule["ranges"] = (text) => {
    detector ??= compile(entry);
    return text.search(detector.pattern) < 0 ? [] : rangesOf(detector, text);
  };
  const watch = secret && entry.on.output === "modify" ? () => watchSecret(secret) : undefined;
  return SURFACES.flatMap((surface) => {
    const action = entry.on[surface];
    return action ? { name, category, severity, on: [surface], action: override ?? action, ranges, watch } : [];
  });
}

export function builtInRules(overrides: PackOverrides = {}): RuleSet {
  const entries = PACK.map((entry) => rulesOf(entry, overrides[entry.name] ?? overrides[entry.category]));
  const bySurface: Partial<Record<Surface, { rules: (Rule | undefined)[]; cues: Cues }>> = {};
  const prepare = (surface: Surface): { rules: (Rule | undefined)[]; cues: Cues } => {
    const rules = entries.map((each) => each.find(({ on }) => on[0] === surface));
    return { rules, cues: new Cues(PACK.map(({ cues }, index) => (rules[index] ? cues : []))) };
  };
  return {
    rules: entries.flat(),
    matching(text, folded, surface) {
      bySurface[surface] ??= prepare(surface);
      const { rules, cues } = bySurface[surface];
      // Reading a backslash as an escape can also hide a word, as in \rm.
      const alsoRaw = folded !== text && surface === "tool_call";
      const likely = cues.in(folded) | (alsoRaw ? cues.in(text) : 0);
      if (likely === 0) return NONE;
      return rules.filter(
        (rule, index): rule is Rule =>
          rule !== undefined &&
          (likely & (1 << index)) !== 0 &&
          (matches(rule, folded) || (alsoRaw && matches(rule, text))),
      );
    },
  };
}
