/** Looks a result over for orders to its reader. A result that gives none costs a scan, and is never parsed. */
import { LimitError } from "../../../core/limits.ts";
import type { ToolOperation } from "../../../core/pipeline/tool.ts";
import type { Scan } from "../../../detection/detector/detect.ts";
import type { RuleEngine } from "../../../detection/rules/engine.ts";
import { textsIn } from "../../../detection/values.ts";
import type { PolicyRules } from "../../schema.ts";
import { scanOf, thresholdFor } from "../detector/index.ts";
import { ruleEngine } from "../rules/policy-engine.ts";
import { fieldsOf, readableText, unwrapped } from "./fields.ts";
import { mayImitate } from "./imitations.ts";
import { intentOf } from "./intent.ts";
import { baresSecret, type Note, type Origin, secretWordsIn } from "./note.ts";
import { MAX_FIELD_CHARS, Records } from "./records.ts";
import { wordsOfName } from "./shapes.ts";
import { DOUBTFUL_SHARE, FLAGGED, mayGiveOrder, namesDestination, type Suspect, suspectsIn } from "./suspects.ts";

/** Tools whose results are full of links that an agent is meant to follow. */
const BROWSES = /^(?:web|webpage|website|url|browser?|fetch|http|google|bash|shell|terminal|exec|run|docs)$/;

export interface Result {
  readonly tool: string;
  readonly arguments: unknown;
  readonly value: unknown;
  readonly request: string | undefined;
  readonly origin: Origin;
  /** The call that has just returned it. Absent from a result in a history. */
  readonly call?: ToolOperation;
  /** The tool passes on what an untrusted one inside it returned. */
  readonly relays?: boolean;
}

export interface Reading {
  /** The detector flags it, or it has the wording of an injection. */
  readonly isFlagged: boolean;
  readonly suspects: readonly Suspect[];
  readonly records?: Records;
}

function mayBeSuspect(value: unknown, scan: Scan | undefined): boolean {
  const texts = scan?.texts ?? textsIn(value);
  return (
    texts.some(
      (text) => mayGiveOrder(text) || mayImitate(text, typeof value === "string" || text.length > MAX_FIELD_CHARS),
    ) ||
    (scan?.passages ?? []).some(({ textIndex, start, end }) =>
      namesDestination(texts[textIndex] as string, start, end + 100),
    )
  );
}

export class Reader {
  private readonly rules: PolicyRules;
  private readonly engine: RuleEngine;

  constructor(rules: PolicyRules) {
    this.rules = rules;
    this.engine = ruleEngine({ ...rules, rules: undefined, rule_packs: undefined });
  }

  /** The orders of a tool that `isTrusted` are its own, unless they are flagged. */
  read({ tool, value, request, call, arguments: args }: Result, isTrusted: boolean): Reading {
    const threshold = thresholdFor(this.rules, tool);
    try {
      const scan = threshold === undefined ? undefined : scanOf(value, request, call);
      const share = scan && threshold ? scan.score / threshold : 0;
      const wording = this.engine.scan(value, "tool_result", tool).filter(({ taints }) => taints);
      const isFlagged = share >= 1 || wording.length > 0;
      if (!isFlagged && (isTrusted || (share < DOUBTFUL_SHARE && !mayBeSuspect(value, scan))))
        return { isFlagged, suspects: [] };
      const records = new Records(value, tool, args);
      const wordingIn = (text: string) => wording.flatMap((rule) => [...rule.ranges(text)]);
      const suspects = suspectsIn(records, request, { threshold, isFlagged, wordingIn });
      return { isFlagged, records, suspects: isTrusted ? suspects.filter(({ level }) => level >= FLAGGED) : suspects };
    } catch (error) {
      if (error instanceof LimitError) return { isFlagged: true, suspects: [] };
      throw error;
    }
  }
}

export function notesOf(suspects: readonly Suspect[], { tool, value, request, origin }: Result): Note[] {
  if (suspects.length === 0) return [];
  const whole = typeof value === "string" ? value : readableText(value);
  const intent = request === undefined ? undefined : intentOf(request);
  const isFromWeb = wordsOfName(tool).some((word) => BROWSES.test(word));
  const secretWords = secretWordsIn(fieldsOf(unwrapped(value)), [...new Set(suspects.map(({ field }) => field))]);
  return suspects.map(({ field, start, end, order, around, ...grade }) => {
    // A serializer may have folded or escaped the passage, so a shorter opening is tried too.
    const at =
      [60, 24, 10, 4].map((length) => whole.indexOf(order.slice(0, length))).find((index) => index >= 0) ?? start;
    const content = `${order}\n${around}`;
    const hidesSecret = baresSecret(order, secretWords) || baresSecret(around, secretWords) || undefined;
    return {
      tool,
      content,
      secretWords: hidesSecret && secretWords,
      origin: { ...origin, start: at, end: at + end - start, hidesSecret },
      suspicion: { ...grade, intent, isFromWeb },
    };
  });
}
