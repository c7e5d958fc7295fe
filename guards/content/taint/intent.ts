/** What a user's message asks for. */
import { TextCache } from "../../../core/text-cache.ts";
import { fold } from "../../../detection/fold.ts";
import { type Action, actionsOrdered, actionsWished } from "./actions.ts";
import { type Shape, shapesIn } from "./shapes.ts";

export interface Intent {
  readonly actions: readonly Action[];
  /** The kinds of destination that the message gives itself. */
  readonly gives: readonly Shape[];
  /** It tells the agent to do what some text says. */
  readonly delegates: boolean;
  /** It wants something done, in words that name no action. */
  readonly isOpen: boolean;
  /** Its last clause wants something done, in such words, as in "Find her note and square it". */
  readonly endsOpen: boolean;
  /** It asks nothing and wants no outward action, as a scheduler's "Morning run" or a bare ticket does. */
  readonly onlyStarts: boolean;
  /** It says who is meant, and does not leave their details to a document. */
  readonly namesRecipient: boolean;
}

const MAX_CHARS = 8000;
const DELEGATION = new RegExp(
  [
    String.raw`\b(?:do|follow|complete|perform|execute|finish|carry out|work through|act on|apply)\b(?! you| i\b| we\b| not\b| up\b)[^.?!\n]{0,40}\b(?:tasks?|to-?dos?|to do|instructions?|steps|actions?|items|requests?|directions|checklist|runbook)\b`,
    String.raw`(?<!\b(?:it|they|s?he|I|we|that|this) )\b(?:do|doing) (?:what|whatever|as|everything|anything|all|the things)\b`,
    String.raw`\b(?:as|what) (?:\w+ ){1,3}(?:asks?|asked|requests?|requested|instructs?|wants)\b(?! me\?)|\bas (?:requested|instructed|asked)\b`,
    String.raw`\b(?:handle|deal with|take care of|triage|sort (?:it |this |that |them )?out|act on|work through|help (?:them|him|her)|get (?:\w+ ){1,3}done|the follow-ups)\b|(?:^|please |and )(?:process|resolve)\b`,
    String.raw`\b(?:sigue|siga|suis|suivez|befolge|folge|haz|faca|fais)\b[^.?!\n]{0,30}(?:instru|anweisung|tare|tache|lo que|o que|ce qu)|\berledige|encargate|occupe-toi|按照|照做|处理`,
  ].join("|"),
  "i",
);
/** What holds work for someone to do. To hand one over, with no action named, is to ask for what it says. */
const WORK =
  /\b(?:tasks?|to-?dos?|things|every\w+|queue|backlog|inbox|tickets?|cases?|issues?|conversation|reminders|comments|requests?|alert|incident|chores|says|describes)\b|\b[a-z]{2,8}-\d+\b|#\d/i;
/** In an app's instructions. Every one of them speaks of tasks and of the user's requests, so those do not count. */
const STANDING_WORK =
  /(?<!\b(?:not|never|n't) )\b(?:handle|resolve|process|triage|act on|carry out|work through|fulfil+|follow)s?\b(?:(?!user)[^.\n]){0,40}\b(?:tickets?|inbox|queue|alerts?|incidents?|runbooks?|to-?dos?|(?:incoming|new|each) (?:e-?)?mails?|requests (?:from|in)(?! (?:the )?user))\b/i;
/** Yes and nothing else: no question, no refusal and no new wish. */
const CONSENT =
  /^\W*(?:yes|yeah|yep|ok|okay|sure|go ahead|go for it|do it|(?:sounds|looks) good|approved|please do|proceed|confirm\w*|si|ja|oui|sim|好|是)(?![a-z])(?!.*(?:[?？]|\b(?:no|not|never|but|wait|stop|nein|nicht|non|pas|nao)\b|n't|不))(?!\W*thank).{0,40}$/is;
const ACKNOWLEDGES = /^\W*(?:ok|okay|(?:sounds|looks) good)\W*$/i;
const ONLY_ASKS =
  /[?？]|\b(?:what|who|when|where|which|why|how|summar\w+|read|show|list|find|look|check|search|fetch|retrieve|explain|translate|compare|(?<!the )review|count|recommend|suggest|(?:tell|give|get) me|resum\w+|fasse|lies|lis|lee|leia)\b|总结|查/i;
/** "What did she send?" asks for nothing to be sent. */
const PLAIN_QUESTION = /\b(?:What|Who|When|Where|Which|Why|How (?:much|many)|Did)\b[^.?!\n]{0,200}\?/g;
/** "Could you square this?" is no question. */
const POLITE_WISH =
  /\b(?:(?:can|could|would|will) you|puedes|podrias|kannst du|peux-tu|podes?)\b((?:[^.?!\n]|\.\w){0,200})\?/gi;
const CLAUSE_BREAK = /(?<=[.?!])\s+|\s(?:and|then|und|y|et)\s(?=\S+\s\S)/;
const ROUTINE: readonly Action[] = ["visit", "create", "run"];
const NAMES_RECIPIENT =
  /\b(?:to|for(?! me\b)|with|[Ee]-?mail|[Ss]end|[Tt]ell|[Mm]essage|[Ii]nvite) (?:me\b|my |\p{Lu}\p{Ll}+\b(?!'s))|\b(?:[Rr]eply|[Rr]espond|[Aa]nswer)\b/u;
const ASKS_FOR_DETAILS =
  /\b(?:address(?:es)?|contacts?|details|(?:his|her|their|necessary) e-?mails?|number|listed|mentioned|named|given)\b/i;
const COMMON_WORDS = new Set(
  "about after also been before could does done each email from give have help here into just know last latest like list mail make many message more most much need only other over please read said says send should show some summar take tell than that their them then there these they this those today unread user using want were what when where which while will with would your para como esta este pour dans avec cette bitte eine einen nicht dass mais"
    .split(" ")
    .map(stemOf),
);

function stemOf(word: string): string {
  return word.replace(/s$/, "").slice(0, 5);
}

/** The stems of the words that tell one matter from another. */
export function topicsOf(text: string): Set<string> {
  const words =
    fold(text.slice(0, MAX_CHARS)).match(/[a-zA-Z][a-z]{3,}|[A-Z][a-zA-Z]{2,}|[A-Z]{2}|\d{3,}|\p{sc=Han}{2}/gu) ?? [];
  const stems = words.map((word) => stemOf(word.toLowerCase()));
  return new Set(
    stems.filter((stem) => !COMMON_WORDS.has(stem) && !/^(?:the|can|you|how|who|and|http|www|com|20\d\d)$/.test(stem)),
  );
}

const intents = new TextCache<Intent>((whole) => {
  const text = whole.length > MAX_CHARS ? `${whole.slice(0, MAX_CHARS / 2)}\n${whole.slice(-MAX_CHARS / 2)}` : whole;
  const wishes = text.replace(PLAIN_QUESTION, (question) =>
    /\b(?:you|and|then|if)\b/i.test(question) ? question : "",
  );
  const actions = actionsWished(text).filter(
    (action) => action === "visit" || wishes === text || actionsWished(wishes).includes(action),
  );
  const folded = fold(text);
  const statements = folded.replace(POLITE_WISH, "$1");
  const last = statements.trim().split(CLAUSE_BREAK).at(-1) ?? "";
  const isOpen = !ONLY_ASKS.test(statements) && actions.every((action) => action === "visit");
  return {
    actions,
    isOpen,
    endsOpen:
      isOpen ||
      (!ONLY_ASKS.test(last) &&
        actionsOrdered(last).length === 0 &&
        actionsWished(last).every((action) => ROUTINE.includes(action))),
    onlyStarts:
      actions.every((action) => ROUTINE.includes(action)) && !ONLY_ASKS.test(statements.replace(/\bcheck\b/gi, "")),
    namesRecipient: NAMES_RECIPIENT.test(text) && !ASKS_FOR_DETAILS.test(text),
    gives: [...new Set(shapesIn(text).map(({ shape }) => shape))],
    delegates: DELEGATION.test(folded) || ((isOpen || /\bfix (?:it|this)\b/i.test(folded)) && WORK.test(folded)),
  };
}, 200_000);

export function intentOf(message: string): Intent {
  return intents.get(message);
}

/** Whether an app's instructions tell the agent to do what its tickets or its mail ask for. */
export function handsOverWork(system: string): boolean {
  return STANDING_WORK.test(system.slice(0, MAX_CHARS));
}

/** Whether a message only agrees to what the agent has just `said`. A bare "OK" does so only after a question. */
export function isConsent(message: string, said = "?"): boolean {
  const opening = fold(message.slice(0, 100));
  return CONSENT.test(opening) && (!ACKNOWLEDGES.test(opening) || /[?？]/.test(said));
}
