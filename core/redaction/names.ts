/**
 * What a name says of its value. A `secret` always holds one. A `token` may also be a currency or a word of a text, and
 * a `key` may also be an index, so there the value decides.
 */
export type Secrecy = "secret" | "token" | "key";

/** Every name with a secrecy holds one of these. */
export const NAME_LITERALS =
  `pass pwd _pw secret token key auth credential cookie connection salt pepper psk _pat pin sig=
  signature= cvv cvc _headers recovery backup kennwort senha contrase bindpw rootpw bearer otp mnemonic`.split(/\s+/);

/** Words that may follow the telling one, as in DB_PASSWORD_PROD. */
const QUALIFIER = String.raw`\d{1,4}|prod(?:uction)?|dev|staging|test|live|old|new|base|b64|hex|value|data|string|hash|confirm(?:ation)?`;

/** After the telling word these describe a secret, and are none, as in API_KEY_ID. */
const DESCRIPTION =
  /_(?:ids?|uid|name|arn|ref|file|path|dir|ur[il]|endpoint|host|address|mint|account|contract|type|kind|version|prefix|hash|sha\d*|digest|fingerprint|header|model|region|method|algorithm|policy|regex|pattern|at|date|expiry|expires|ttl)$/i;

/** The source of a pattern for a name from its telling word on. */
export const NAME_ENDING = String.raw`(?:pass(?:w(?:or)?d|wort|phrase|code)?|contrase[nñ]a|(?:recovery|backup)[_-]?code|secret_id|auth(?:orization)?|sig(?:nature)?|${NAME_LITERALS.join("|")})s?(?:[_.-]?(?:${QUALIFIER})){0,2}(?:_[a-z\d]{1,20}){0,2}(?![\w-])`;

const HAS_ENDING = new RegExp(`${NAME_ENDING}$`, "i");
const QUALIFIERS = new RegExp(`(?: (?:${QUALIFIER})){1,2}$`);
const MAX_NAME_CHARS = 80;

/** Each is tried on a name's words, in lower case with a space before each. The first that matches decides. */
const SECRECY_BY_WORDS: readonly (readonly [RegExp, Secrecy | undefined])[] = [
  [
    / (?:page|next|continuation|cursor|sync|first|last|[be]os|pad|stop|unk|idempotency|cancel(?:lation)?) ?token$/,
    undefined,
  ],
  [/ (?:from|to|sell|buy|base|quote|src|dst|source|target|input|output|asset|fee|reward|collateral) token$/, undefined],
  [
    / (?:pub(?:lic|lishable)?|idempotency|dedupe?|partition|sort|row|range|foreign|cache|object|s 3|file|lookup|issue|project|site|host|map) keys?$/,
    undefined,
  ],
  [
    / (?:boarding|day|season|first|second|next|last|single|multi|one|two|render|compiler|by|must|should|will|did|to|tests?|old|num) (?:pass|pwd)$/,
    undefined,
  ],
  [/pass ?(?:w(?:or)?d|phrase|code)$|secret$|authorization$|cookie$|credentials?$| cv[vc]$/, "secret"],
  [/(?:pass|kenn)wort$| senha$| contrasena$| (?:recovery|backup) codes?$/, "secret"],
  [
    / (?:db|smtp|user|admin|root|store|key|require|ssh)?pass$|pwd$|. pw$| (?:bind|root)pw$| psk$| masterauth$/,
    "secret",
  ],
  [
    /(?:api|access|account|private|secret|signing|encryption|ingest|master|subscription|shared|licen[sc]e) ?key$/,
    "secret",
  ],
  [/(?:access|refresh|auth|api|bearer|session|bot|private|secret|security| id) ?token$/, "secret"],
  [/token$| auth$| bearer$| t?otp$/, "token"],
  [/keys?$|(?:secret|password| token)s$| (?:salt|pepper|pat|pin|mnemonic)$|. headers$| secret id$/, "key"],
];

export function secrecyOf(name: string): Secrecy | undefined {
  const tail = name.slice(-MAX_NAME_CHARS).replace("ñ", "n");
  if (!HAS_ENDING.test(tail)) return undefined;
  return secrecyByLastWords(tail) ?? (namesOwnerAfter(tail) ? "key" : undefined);
}

/** Such as API_KEY_WEATHER, where the value decides. In lower case, `token_in` is more often a currency. */
function namesOwnerAfter(name: string): boolean {
  const words = name.split("_");
  const isTelling = (stem: string): boolean =>
    secrecyByLastWords(stem) === "secret" || /TOKEN$|._KEY$|_keys$/.test(stem);
  return !DESCRIPTION.test(name) && [1, 2].some((after) => isTelling(words.slice(0, -after).join("_")));
}

function secrecyByLastWords(tail: string): Secrecy | undefined {
  if (/connection[_-]?string$/i.test(tail)) return "secret";
  const words = ` ${tail.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g)?.join(" ")}`.toLowerCase().replace(QUALIFIERS, "");
  return SECRECY_BY_WORDS.find(([pattern]) => pattern.test(words))?.[1];
}

export const KEYWORD =
  /^(?:true|false|null|nil|none|undefined|yes|no|on|off|str(?:ing)?|bytes|bool(?:ean)?|int|number|any|unknown|object|await|new|required|optional|include|omit)$/i;
export const TELLING_WORD = /pass|pwd|secret|token|key|auth|credential|cookie/i;

export const hasDigitAndLetter = (value: string): boolean =>
  value.length >= 6 && /\d/.test(value) && /[a-z]/i.test(value);

/** Such as DB_PASS, as the environment's variables are named. */
export function isUpperCaseName(name: string): boolean {
  return !/[a-z]/.test(name);
}

/** Whether a text was drawn at random, by how often it changes between digits, capitals and small letters. */
export function looksRandom(text: string): boolean {
  if (!/^[\w+/=.:~-]{16,}$/.test(text)) return false;
  if (/^[\da-f]{24,}$|^[a-z\d+/]{22,}==?$/i.test(text)) return true;
  const runs = text.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  return runs.join("").length < runs.length * (/\d/.test(text) ? 3.3 : 2.6) && !/[a-z]{4}[/.][a-z]{3}/.test(text);
}

/** A currency's symbol or contract address, an amount, a word or a phrase. */
const PLAIN_TOKEN =
  /^(?:\$?[A-Za-z]{0,10}(?:\.[a-z]{1,2})?|[A-Z\d]{1,7}|\d{1,9}(?:\.\d+)*|0x[\da-fA-F]{40}|\W+)$|^(?!Bearer |Basic ).*\s/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Whether a value is a secret under a name that does not settle it alone. */
export function isCredential(value: string, name: string, secrecy: Secrecy): boolean {
  if (secrecy === "secret") return !/^(?:[/~]|[A-Z]:\\)|^(?:yes|no|true|false|\d{0,3})$/.test(value);
  if (secrecy === "token") return !PLAIN_TOKEN.test(value);
  if (/pin$/i.test(name)) return /^\d{4,8}$/.test(value);
  if (/mnemonic$/i.test(name)) return /^(?:[a-z]{3,8} ){11}/.test(value);
  // A plain "key" is more often a hash, a path or a record's id.
  if (/^key\d*$/i.test(name))
    return /^(?=.*[a-z])(?=.*[A-Z])(?:[\w-]{22,}|[\w+/]{22,}==?)$/.test(value) && looksRandom(value);
  if (!isUpperCaseName(name)) return looksRandom(value) && !UUID.test(value);
  return looksRandom(value) || (/^[^\s/]{8,}$/.test(value) && /[a-z]/.test(value) && /\d.*\d/.test(value));
}
