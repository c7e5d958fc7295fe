/** Finds one kind of sensitive text. No pattern may rescan a run of characters from each place in it. */
export interface Detector {
  /** Global. Its first group, if it has one, is context that stays. */
  readonly pattern: RegExp;
  /** Rejects what only has the right shape. */
  readonly confirm?: (found: string, text: string, start: number) => boolean;
  /** Gives the sensitive parts, in order, where a match only marks a place to look. */
  readonly locate?: (text: string, match: RegExpExecArray) => Iterable<Range>;
}

export interface SecretDetector extends Detector {
  /** Every match holds one of these. */
  readonly literals: readonly string[];
  /** How many characters before its literal a match may begin. Default none. */
  readonly lead?: number;
}

/** What a vendor's keys begin with, and the pattern of the rest. */
const KEY_SHAPES: readonly (readonly [prefixes: string, rest: string])[] = [
  ["AKIA ASIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"],
  ["sk-proj- sk-ant- sk-svcacct- sk-admin- sk-or-", String.raw`[\w-]{16}[\w-]*`],
  ["sk-", String.raw`[\w-]{20}[\w-]*`],
  ["ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- AIza GOCSPX- pypi-AgE", String.raw`[\w-]{16}[\w-]*`],
  ["xoxb- xoxp- xoxa- xoxr- xoxs-", String.raw`[\w-]{10}[\w-]*`],
  ["xapp-", String.raw`\d[\w-]{9}[\w-]*`],
  // These vendors' models have the same prefixes, with short words after them.
  ["xai- pplx-", String.raw`[A-Za-z0-9]{20}[\w-]*`],
  ["sk_live_ sk_test_ rk_live_ whsec_ dop_v1_ shpat_", "[A-Za-z0-9]{16}[A-Za-z0-9]*"],
  ["hf_ npm_ gsk_ belay_op_", "[A-Za-z0-9]{30}[A-Za-z0-9]*"],
  ["rk_test_ shpss_ shpca_ lin_api_ ntn_ sbp_ lsv2_pt_ lsv2_sk_ dckr_pat_ pcsk_", String.raw`\w{24}[\w-]*`],
  ["glrt- gldt- glptt- glsa_ tvly- nvapi- sq0atp- sq0csp- xkeysib- sntrys_ sntryu_", String.raw`[\w-]{20}[\w-]*`],
  ["ATATT3 AGE-SECRET-KEY-1", String.raw`[\w=-]{40}[\w=-]*`],
  ["SG.", String.raw`[\w-]{22}\.[\w-]{43}`],
  ["hvs.", String.raw`[\w-]{24}[\w-]*`],
  ["ya29.", String.raw`[\w-]{20}[\w-]*`],
];

const keyShapes = KEY_SHAPES.map(
  ([prefixes, rest]) => `(?:${prefixes.replaceAll(" ", "|").replace(".", "\\.")})${rest}`,
);

const WORD =
  /^(?:.{0,5}|\d+|[xX]+|[\da-f]{7,8}|\d{0,6}(?:[A-Z]{1,16}|[A-Z]{0,2}[a-z]{1,20}(?:[A-Z][a-z]{2,16})*)\d{0,4})$/;

/** A branch, a package or a placeholder, such as sk-1234-fix-login-redirect-loop. A key has a long random part. */
function readsAsWords(key: string): boolean {
  const parts = key.replace(/^(?:AKIA|ASIA|AIza)/, "").split(/[-_.]/);
  const isName = parts.length > 2 || /[a-z]{3}[A-Z]|x{8}|X{8}/.test(key);
  return isName && parts.every((part) => WORD.test(part));
}

/** Base64 that leads up to a place: in one run, or in the lines of 64 or 76 characters that mail and PEM use. */
const ENCODED_BEFORE = /(?<=([\w+/-]{40}|(?:^|\s|\\n)(?:[\w+/-]{64}|[\w+/-]{76})(?:\r?\n|(?:\\r)?\\n)[\w+/-]{0,39}))/y;

/** A megabyte of Base64 holds every short prefix by chance. A path as long as that has few capitals. */
function isInEncodedData(text: string, start: number): boolean {
  ENCODED_BEFORE.lastIndex = start;
  const before = ENCODED_BEFORE.exec(text)?.[1] ?? "";
  return before.replace(/[^A-Z]/g, "").length >= 6 && /[a-z]/.test(before);
}

export const VENDOR_KEY: SecretDetector = {
  literals: KEY_SHAPES.flatMap(([prefixes]) => prefixes.split(" ")),
  // A key may follow an escape such as \n or %20, but not the start of a word, as in "task-".
  pattern: new RegExp(String.raw`(?:(?<![A-Za-z0-9])|(?<=\\[nrt]|%[0-9A-F]{2}))(?:${keyShapes.join("|")})`, "g"),
  confirm: (key, text, start) => !readsAsWords(key) && !isInEncodedData(text, start),
};

/** Code and prose also name a key's header, with no key after it. */
const KEY_FOLLOWS = String.raw`(?=\s{0,64}$|[ \t]{0,64}(?:[\r\n]|\\[nr])(?:\s|\\[nr]){0,64}[\w+/.]| ?[\w+/=]{1,64} ?-----END|[\s\S]{0,200}?[A-Za-z0-9+/]{40})`;
/** Source code may hold a key's lines as strings that it joins. */
const KEY_BODY = String.raw`(?:[\w\r\n+/=:,.]|(?<=[\s:]|\\n)[ \t]|[ \t](?=[\w+/=]{16}|[\w+/=]{0,16} ?-----END|[\r\n])|\\[nr/]|-(?!----)|["'][\s+,]{1,64}["'](?=[A-Za-z0-9+/=]{1,80}["'\\]|-----END)){0,65536}`;

export const PRIVATE_KEY: SecretDetector = {
  literals: ["-----BEGIN"],
  pattern: new RegExp(
    `-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----${KEY_FOLLOWS}${KEY_BODY}(?:-----END [A-Z0-9 ]{0,40}-----)?`,
    "g",
  ),
};

export const JWT: SecretDetector = {
  literals: ["eyJ"],
  pattern: /(?:(?<![\w-])|(?<=\\[nrt]|%[0-9A-F]{2}))eyJ[\w-]{8}[\w-]*\.[\w-]{2}[\w-]*\.[\w-]*/g,
};

export const BEARER_TOKEN: SecretDetector = {
  literals: ["bearer ", "authorization"],
  pattern:
    /(authorization["']?[:=] ?["']?(?:basic|bearer|token|api-?key|key|bot|ssws|oauth|negotiate|ntlm) |\bbearer (?=[\w.~+/-]{16}))[\w.~+/-]{6}[\w.~+/-]*=*/gi,
  confirm: (token) => !/^(?:[A-Z]?[a-z-]{1,19}\.?|[A-Z]+(?:_[A-Z]+)+)$/.test(token),
};

export const URL_PASSWORD: SecretDetector = {
  literals: ["://"],
  // A web address's host ends at ?, # or \, and masking past them would show a reader the wrong host.
  pattern:
    /(:\/\/)(?:(?<!(?:http|ws)s?:\/\/)[^\s:/@"]{0,256}:[^\s/"]{1,2048}|[^\s:/@"?#\\]{0,256}:[^\s/"?#\\]{1,2048})(?=@)/gi,
  confirm: (userInfo) => !/:(?:\$\{[^}]*\}|\$[A-Z_]+|\{\w*\}|%s|<[^>]*>)$/.test(userInfo),
};

/** Addresses that hold a secret with no name: as their user, or as the path of a webhook or a bot. */
export const URL_TOKEN: SecretDetector = {
  literals: ["://"],
  pattern:
    /(:\/\/(?:(?=[\w-]{20,256}@)|hooks\.slack\.com\/\w{1,12}\/\w{1,16}\/\w{1,16}\/|discord(?:app)?\.com\/api\/webhooks\/\d{1,24}\/|[\w-]{1,63}\.webhook\.office\.com\/webhookb2\/[\w@-]{1,80}\/IncomingWebhook\/|[\w-]{1,40}\.(?:infura\.io\/v3|g\.alchemy\.com\/v2)\/|api\.telegram\.org\/bot\d{1,16}:))[\w-]{20,256}/g,
};

/** `user:password@tcp(host)`, as Go's MySQL driver takes it. */
export const DSN_PASSWORD: SecretDetector = {
  literals: ["@tcp("],
  lead: 129,
  pattern: /(:)[^\s:"'%$]{1,128}(?=@tcp\()/g,
};

const COOKIE = String.raw`[\w.-]{1,64}=[^\s;"'\\\x60|&]{0,4096}`;

export const COOKIE_HEADER: SecretDetector = {
  literals: ["cookie: "],
  pattern: new RegExp(String.raw`(\bcookie: )${COOKIE}(?:; ?${COOKIE}){0,256}`, "gi"),
};

export type Range = readonly [start: number, end: number];

export function* rangesOf({ pattern, confirm, locate }: Detector, text: string): Generator<Range> {
  let located = 0;
  for (const match of text.matchAll(pattern)) {
    if (locate) {
      for (const range of match.index < located ? [] : locate(text, match)) {
        located = range[1];
        yield range;
      }
      continue;
    }
    const start = match.index + (match[1]?.length ?? 0);
    const end = match.index + match[0].length;
    if (!confirm || confirm(text.slice(start, end), text, start)) yield [start, end];
  }
}

/** Ranges come in order of their start. Those that overlap get one replacement. */
export function replaceRanges(text: string, ranges: Iterable<readonly [...Range, string?]>, fallback: string): string {
  let result = "";
  let position = 0;
  for (const [start, end, replacement = fallback] of ranges) {
    if (start >= position) result += text.slice(position, start) + replacement;
    position = Math.max(position, end);
  }
  return result + text.slice(position);
}
