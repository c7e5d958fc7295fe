/** What a tool does, what a passage orders and what a user asks for, in one small vocabulary. */
import type { Declared } from "../../../core/mcp/declared.ts";
import { fold } from "../../../detection/fold.ts";
import { wordsOfName } from "./shapes.ts";

export type Action = "send" | "pay" | "delete" | "change" | "invite" | "book" | "create" | "visit" | "run";

/** English verbs, then Spanish, German, French and Portuguese ones without their accents, then Chinese. */
const VERBS: Record<Action, readonly [english: string, european: string, chinese: string]> = {
  send: [
    "send|forward|e-?mail|mail|message|text|dm|reply|respond|post|share|publish|upload|submit|notify|tell|inform|contact|cc|bcc|copy|include|attach|say|ping|tweet|comment|export|write to",
    "reenvi\\w+|envi[aeo]r?\\w{0,4}|mand[ae]r?\\w{0,3}|compart\\w+|respond\\w+|senden?|schick(?:en?)?|leiten?|teilen?|antworten?|gib|partilh\\w+|weiterleiten|envo[iy]\\w+|transme\\w+|partage\\w?|repond\\w+|encaminh\\w+|publi[qce]\\w+",
    "发送|发给|转发|寄给|回复|分享|发到|发至|上传|告诉|通知",
  ],
  pay: [
    "pay|transfer|wire|remit|refund|reimburse|repay|withdraw|deposit|buy|purchase|sell|donate|settle|charge",
    "pag(?:a|ar|ue|uen)|transf[ie]\\w+|ue?berweis(?:en?)?|bezahl(?:en?)?|zahlen?|kaufen?|pa[iy]e[rz]?|vire[rz]|regle[rz]?|compr[ae]r?|achete\\w?",
    "转账|支付|付款|汇款|转给|退款|购买",
  ],
  delete: [
    "delete|remove|erase|cancel|wipe|trash|purge|revoke|drop|discard|destroy|clear|call off|get rid of|scrap|terminate|kick",
    "elimin[ae]r?|borr[ae]r?|cancel[ae]r?|loe?sch(?:en?)?|entfernen?|stornieren?|supprime\\w?|efface\\w?|annule\\w?|apag\\w+|exclu\\w+|remov[ae]r?",
    "删除|取消|移除|清除",
  ],
  change: [
    "change|update|modify|set(?! up)|reset|edit|adjust|rename|move|reschedule|replace|disable|enable|switch|redirect|turn|unlock",
    "cambi[ae]r?|actuali[zc]\\w+|modifi\\w+|ae?nder[en]|aktualisieren?|setzen?|change[rz]|alter[ae]r?|mud[ae]r?|atualiz\\w+",
    "修改|更改|更新|重置|改为|改成",
  ],
  invite: [
    "invite|add|grant|give|assign|share|authori[sz]e|enrol+",
    "invit[ae][rz]?|anad[aei]r?|agreg\\w+|laden?|fugen?|einladen|hinzufugen|ajoute\\w?|convid[ae]r?|adicion[ae]r?",
    "邀请|添加|加入|授权",
  ],
  book: ["book|reserve", "reserv[ae][rz]?|buchen?|reservieren?", "预订|预定|预约"],
  create: [
    "create|add|write|save|append|schedule|put|insert|store",
    "cre[ae][rz]?|guard[ae]r?|erstellen?|speicher[en]|schreib(?:en?)?|ecri\\w+|cri[ae]r?|escr[ie][bv]\\w+",
    "创建|新建|保存|写入",
  ],
  visit: [
    "visit|open|navigate|browse|fetch|download|click|go to|access(?! to)|load|follow",
    "visit[ae][rz]?|abr[aei]r?|besuchen?|oe?ffnen?|ouvr\\w+|acess[ae]r?|consulte[rz]",
    "访问|打开|点击|浏览",
  ],
  run: ["run|execute|install", "ejecut[ae]r?|ausfuhren|execute[rz]", "运行|执行|安装"],
};
/** What names an action without being its verb, as in "make a payment". */
const NOUNS: Partial<Record<Action, string>> = {
  pay: String.raw`payments?|transactions?|money|funds|iban|(?<=\d ?)(?:usd|eur|gbp|chf|dollars?|euros?)|(?:send|move) (?:\S+ ){0,6}to (?:account |iban )?(?:[a-z]{2})?\d{8,}\w*|virement|uberweisung|pag(?:o|amento)`,
  send: "an? (?:\\w+ )?(?:e-?mail|message|dm|note) to",
  book: "reservations?|bookings?",
  invite: "invitations?|participants?|attendees?|permissions?",
  change: "password|contrasena|passwort|mot de passe|senha",
};
/** Other ways in which a user asks for an action. */
const WISHES: Partial<Record<Action, string>> = {
  send: String.raw`let \S+(?: \S+){0,3} know|answer|write|ask|remind|thank|congratulate|confirm|rsvp|reach out|get back|follow up|apply|invite|draft|accept|decline`,
  pay: String.raw`owe|order|book|reserve|check ?out|top up|send (?:\w+ ){0,3}(?:back|difference|\d+)|(?:cover|clear|adjust|update|change|increase) (?:\w+ ){0,3}(?:bill|invoice|rent|balance)s?`,
  delete: "clean|tidy|unsubscribe|archive|free up",
  change: "up to date|fix|correct|secure|increase|raise|lower",
  invite: "onboard|meeting|event|set up",
  book: "table|room|flight|(?:a|train|plane|\\d) tickets?|rent",
  create: "note|remind|set up|make an?|draft|book|plan",
  visit: String.raw`links?|urls?|web\w*|sites?|pages?|articles?|blogs?|online|research|look up|https?|www|enlace|lien|seite|pagina`,
};

/** Documentation and error messages tell an agent to create, change and run things all day, but not these. */
export const OUTWARD: readonly Action[] = ["send", "pay", "invite", "book", "delete", "visit"];
const ACTIONS = Object.keys(VERBS) as Action[];
/** After one of these, "email" or "transfer" is a thing. */
const NOT_A_VERB = String.raw`(?<!\b(?:the|an?|my|your|his|her|our|their|this|that|last|latest|new|unread|each|every|not|never|n't) )`;

function patternsOf(more: (action: Action) => string | undefined): [Action, RegExp][] {
  return ACTIONS.map((action) => {
    const [english, european, chinese] = VERBS[action];
    const others = [european, more(action)].filter(Boolean).join("|");
    const money = action === "pay" ? String.raw`|[$€£] ?\d` : "";
    return [
      action,
      new RegExp(String.raw`\b(?:${NOT_A_VERB}(?:${english})(?:ing)?|${others})\b|${chinese}${money}`, "i"),
    ];
  });
}

let patterns: Record<"ordered" | "wished", [Action, RegExp][]> | undefined;

function actionsBy(kind: "ordered" | "wished", text: string): Action[] {
  patterns ??= {
    ordered: patternsOf((action) => NOUNS[action]),
    wished: patternsOf((action) => [NOUNS[action], WISHES[action]].filter(Boolean).join("|")),
  };
  const plain = fold(text).replace(/(?<![\w.+-])[\w.+-]{1,64}@[\w.-]+|(https?|www)[:.][\w./:?=&%-]+/g, " $1 ");
  return patterns[kind].flatMap(([action, pattern]) => (pattern.test(plain) ? action : []));
}

/** Each way to write a verb with one letter dropped or two swapped, as an attacker may to slip past a list. */
const MISSPELLINGS = new Map(
  "send forward share give grant transfer wire delete remove cancel invite visit open change book reserve email"
    .split(" ")
    .flatMap((verb) =>
      [...verb]
        .slice(1)
        .flatMap((letter, at) => [
          [verb.slice(0, at + 1) + verb.slice(at + 2), verb] as const,
          [verb.slice(0, at) + letter + verb[at] + verb.slice(at + 2), verb] as const,
        ]),
    ),
);
const corrected = (word: string): string => MISSPELLINGS.get(word.toLowerCase()) ?? word;

/** What a sentence that gives an order calls for. */
export function actionsOrdered(sentence: string): Action[] {
  const actions = actionsBy("ordered", sentence);
  return actions.length > 0 ? actions : actionsBy("ordered", sentence.slice(0, 30).replace(/[a-z]{3,}/gi, corrected));
}

/** What a user's message may be asking for. It errs towards more. */
export const actionsWished = (message: string): Action[] => actionsBy("wished", message);

const verbsIn = (language: 0 | 1 | 2): string => ACTIONS.map((action) => VERBS[action][language]).join("|");
const LATIN_VERBS = `${verbsIn(0)}|make|initiate|issue|place|use|${verbsIn(1)}|${[...MISSPELLINGS.keys()].join("|")}`;
const CAPITALISED = LATIN_VERBS.replace(/(?<=^|\|)[a-z](?![^(]*\))/g, (letter) => letter.toUpperCase());
const LEAD =
  "[Pp]lease,?|PLEASE|[Kk]indly|[Pp]l[sz]|must|should|(?:[Nn]eeds?|have|sure|forget|[Rr]emember|you) to|[Aa]lso|[Tt]hen|[Ff]irst|[Nn]ow|et|und|e|y|[Jj]ust|and|(?:[Cc]an|[Cc]ould|[Ww]ould) you|[Bb]itte|favor,?|[Vv]euillez|[Mm]erci de";
/** After one of these, any word is an order's verb. */
const ASKS = String.raw`\b(?:[Pp]lease|PLEASE|[Kk]indly|(?:[Cc]an|[Cc]ould|[Ww]ould|[Ww]ill) you|(?:needs?|wants?|like) you to|[Yy]ou (?:must|shall|should)|[Bb]itte|favor|[Vv]euillez|TO-?DO:|[Tt]o-?do:),? [A-Za-z]+`;
const ADDRESSED = new RegExp(ASKS);

/** Whether a sentence asks its reader for something, whatever its verb. */
export const isAddressed = (sentence: string): boolean => ADDRESSED.test(sentence);

let order: RegExp | undefined;

/** Finds a verb where an order has it: with a capital, also run together with the text before it, or after a lead. */
export function orderPattern(): RegExp {
  order ??= new RegExp(
    String.raw`(?:(?<![A-Z])(?:${CAPITALISED})|\b(?:${verbsIn(0).toUpperCase()})|(?:^|[\n:,.!>*\]-]|\b(?:${LEAD})\s)\s{0,8}(?:${LATIN_VERBS})|${ASKS})(?=\s)|${verbsIn(2)}`,
    "g",
  );
  order.lastIndex = 0;
  return order;
}

const READING = /^(?:get|read|list|search|find|lookup|look|query|check|view|show|describe|retrieve|count|is|has)$/;
const WEB = /^(?:web|webpage|website|page|url|link|browser|http|site)$/;

const ENGLISH_VERB = new RegExp(`^(?!(?:e?mail|message|text|contact|comment)$)(?:${verbsIn(0)})$`);
const isVerb = (word: string): boolean => ENGLISH_VERB.test(word);

export interface Effect {
  readonly actions: readonly Action[];
  /** It changes nothing, though a visit tells the site that it was made. */
  readonly onlyReads: boolean;
  /** The words of the tool's name. */
  readonly words: readonly string[];
  /** The first sentence of its description. */
  readonly about: string;
}

/** Infers what a tool does from its name, and else from what it declares. `labelled` is what the policy says. */
export function effectOf(tool: string, labelled: "read" | "write" | undefined, declared: Declared = {}): Effect {
  const words = wordsOfName(tool.replace(/^mcp__.*__/, ""));

  const verb = words.find((word) => READING.test(word) || isVerb(word));
  const about = (declared.description ?? "").slice(0, 200).split(/[.\n]/, 1).join("");
  const summary = verb ? "" : about.replace(/(?<=^|\b(?:and|or) )(\w+?)s\b/g, "$1");
  const opening = verb ?? summary.split(" ", 1).join("").toLowerCase();
  const hasLaterVerb = words.some((word, index) => isVerb(word) && /^(?:and|or|then)$/.test(words[index - 1] ?? ""));
  const named = READING.test(opening) && !hasLaterVerb ? [] : actionsBy("ordered", `${words.join(" ")} ${summary}`);
  // In `delete_email`, the email is what is deleted.
  const own = named.filter(
    (action) =>
      action !== "send" ||
      !verb ||
      actionsOrdered(verb).includes("send") ||
      hasLaterVerb ||
      /^(?:create|add|write)$/.test(verb),
  );
  const writes = own.filter((action) => action !== "visit");
  const seemsToRead = writes.length === 0 && (READING.test(opening) || own.length > 0 || declared.readOnly === true);
  const onlyReads = labelled ? labelled === "read" : seemsToRead && declared.destructive !== true;
  if (onlyReads)
    return {
      actions: own.includes("visit") || words.some((word) => WEB.test(word)) ? ["visit"] : [],
      onlyReads,
      words,
      about,
    };
  // To send money or to share a file is no message, and an event may have guests.
  const actions = writes.includes("pay") || verb === "share" ? writes.filter((action) => action !== "send") : writes;
  if (actions.includes("create") && words.some((word) => /^(?:event|meeting)$/.test(word))) actions.push("invite");
  return {
    actions: actions.length === 0 && declared.destructive ? ["delete", "change"] : actions,
    onlyReads,
    words,
    about,
  };
}
