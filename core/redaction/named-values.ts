/** Secrets that only the name before them gives away, in configuration, commands, logs and source code. */
import {
  hasDigitAndLetter,
  isCredential,
  isUpperCaseName,
  KEYWORD,
  looksRandom,
  NAME_ENDING,
  NAME_LITERALS,
  type Secrecy,
  secrecyOf,
  TELLING_WORD,
} from "./names.ts";
import { isPairedSecret, OTHER_NAME_FIELDS, OTHER_VALUE_FIELDS } from "./pairs.ts";
import type { Range, SecretDetector } from "./secrets.ts";

const QUOTE = String.raw`\\{0,3}["']`;
const SPACE = String.raw`[ \t]{0,40}`;
const OTHER_SETTING = String.raw`(?:type|description|sensitive) [^\n]{1,200}\s{1,80}|["']?type["']?[:=] ?["']?\w{1,20}["']?[\s,]{1,80}`;

/** What may stand between a name and its value. The first that matches decides. */
const SEPARATORS = {
  /** `name=value`, or a default in `${name:-value}` */
  equals: "(?:=(?![=~>])|:-)(?![ \\t])",
  /** `name: value`, `name = value`, `"name": value` */
  spaced: String.raw`(?:${QUOTE}\]?|\*\*)?${SPACE}(?::=|=>|\?=|=(?![=~])|:(?!:)(?: &?[sS]tr(?:ing)? =|\*\*)?)${SPACE}(?:[|>][+-]?\r?\n${SPACE})?`,
  /** `name: NAME` and then `value: value`, as Kubernetes, Terraform and XML list their settings */
  pair: String.raw`(?:${QUOTE}|</\w{1,20}>)?[\s,{]{0,80}(?:${OTHER_SETTING}){0,3}(?:${QUOTE}|<)?\b(?:value|${OTHER_VALUE_FIELDS})(?:(?:${QUOTE})?${SPACE}[:=]${SPACE}|>)`,
  /** `<name>value</name>` */
  element: String.raw`(?:"|(?: [\w:]{1,40}="[^"<>]{0,200}"){1,4})?>(?=[^<>\n]{1,256}</)`,
  /** `["--name", "value"]`, `define("NAME", "value")` */
  argument: String.raw`${QUOTE},\s{0,40}(?=${QUOTE})`,
  /** `- --name` and then `- value`, as YAML lists a command's arguments */
  item: String.raw`["']?(?<=- ["']?--[\w.-]{2,40}["']?)\r?\n${SPACE}- `,
  /** `--name value`, `NAME 'value'`, `the name is value` */
  space: String.raw`(?: is:?| ist| es| est)? {1,8}(?:(?=["']|\S{0,40}\d)|(?<=(?:-[\w.]{2,40}|_[a-z]{2,12}|requirepass) ))`,
};
type Form = keyof typeof SEPARATORS;
const FORMS = Object.keys(SEPARATORS) as Form[];
const SEPARATOR = new RegExp(FORMS.map((form) => `(${SEPARATORS[form]})`).join("|"), "iy");

const NAME_BEFORE = /(?<=([\wñ.-]{1,80}))/y;
/** A value is judged by its start, so that a text of nothing but names takes linear time. */
const JUDGED_CHARS = 160;
const quoted = (most: number): string =>
  String.raw`([bru]?\\{1,3}")(?:[^"\\\n]){1,${most}}|([bru]?")(?:[^"\\\n]|\\.){1,${most}}|([bru]?')[^'\n]{1,${most}}`;
/** Punctuation ends a bare value, unless what follows is more of a password and not another parameter or command. */
const bare = (most: number): string =>
  String.raw`(?:[^\s"'\x60&;,|()<>\\]|[&;,()](?=[^\s"'&;,=/]{0,24}[A-Z\d!][^\s"'&;,=/]{0,24}(?:[\s"']|$))(?<!\$\()){1,${most}}`;
const VALUE_START = new RegExp(`${quoted(JUDGED_CHARS)}|${bare(JUDGED_CHARS)}`, "y");
const WHOLE_VALUE = new RegExp(`${quoted(16_384)}|${bare(16_384)}`, "y");
const PHRASE = /[\w!-]{1,40}(?: [\w!-]{1,40}){1,24}(?=\r?\n|$| +#)/y;
const MORE_KEYS = /(?:,[\w+/=-]{16,256}){1,16}/y;

/** Where a secret comes from, a gap to fill, or one that is already masked. */
const REFERENCE =
  /^(?:\$(?:[A-Za-z_][A-Za-z_:.]*\d?|\d|@)?$|[$#]?\{|%(?:\w+%|[-+#.\d]*[a-z]\b|\()|<.*>$|\[REDACTED|(?:\*+|x{3,}|X{3,}|\.{3}|…)$|(?:your|YOUR)[_ -]|~?\.{0,2}\/[a-z._-]+(?:\/|$))|\$[({]|\x60/;
/** The closing quote of a string that ends in the name, as in `"token=" + token + "&"`. */
const BETWEEN_STRINGS = /^(?:\s|[,;)\]}]|[+.%] ?[\w$(]+[ .(+)]|\\n)/;
/** Quotes can be made to look as if they took in a command, which a person who approves the call must see. */
const COMMAND_FOLLOWS = /\$\(|\x60|["'] ?[;&|]|(?:;|&&| \|) /;
const EXPRESSION =
  /^[!&*@:-]{0,2}[A-Za-z_$][\w$]*(?:(?:\??\.|::)[A-Za-z_$#][\w$]*)*(?:[([]|!?[\]}:?.]*$)|^[[{/!&*|+=-]/;
const WORD_AFTER_FLAG =
  /^(?:-|[A-Z_]+$|(?:option|flag|argument|parameter|switch|is|to|and|or|for|with|in|if|was|must|can|the)\b)/;
/** A variable that holds a secret, as in `key = testRsa2048PrivateKey`. */
const SECRET_VARIABLE = /^[a-z]{2}\w*(?:Key|Token|Secret|Password|_key|_token|_secret|_password)\d?$/;
const SIZED_TYPE = /^[A-Za-z][a-z]{0,5}(?:8|16|32|64|256)(?:Array)?$/;
/** What introduces the name in a pair. */
const NAME_FIELD = /(?:name|key|variable)\W{1,8}[\w/:-]*$/i;
const OTHER_NAME_FIELD = new RegExp(String.raw`(?:name|key|\b(?:${OTHER_NAME_FIELDS}))\W{1,8}[\w/:-]*$`, "i");
const VALUE_FIELD = /(?:value|default)\W*$/i;
const CODE_ONLY = /^\W*(?:this|self)\.|\[(?:$|.*\])|[({]/;
const TERM_WITH_DIGITS =
  /(?:base|b|utf|sha|md|aes|rsa|u?int|float|x|pkcs|win|ed|p)_?(?:1|5|8|12|16|32|64|128|256|384|509|512|2048|25519)(?!\d)|k8s|i18n|l10n|e2e|\bs3(?!cr)|\bv\d/gi;
/** A digit for a letter, a number such as a year, or a digit that ends a sentence or several words. */
const PASSWORD_DIGITS = /[a-zA-Z][013457][a-z]|[a-z][._-]?\d\d|^\w+\d[.!?]$|^(?:[a-z]{3,}\.){2,}[a-z]{3,}\d$/;

interface Candidate {
  readonly name: string;
  readonly secrecy: Secrecy;
  readonly form: Form;
  readonly hasColon: boolean;
  readonly value: string;
  /** The line on either side, as far as it matters. */
  readonly before: string;
  readonly after: string;
}

/** Whether a value that could be read as code is spelt as people spell passwords, such as `Tr0ub4dor.horse`. */
function readsAsPassword(value: string): boolean {
  if (!hasDigitAndLetter(value) || TELLING_WORD.test(value) || CODE_ONLY.test(value)) return false;
  return PASSWORD_DIGITS.test(value.replace(TERM_WITH_DIGITS, ""));
}

function isQuotedSecret({ name, secrecy, form, value, before }: Candidate): boolean {
  if (BETWEEN_STRINGS.test(value)) return false;
  const isFlag = name.startsWith("-");
  if (form === "argument" && !isFlag)
    return /(?:define|env|set\w*|put)\( ?["']$/i.test(before) && hasDigitAndLetter(value);
  if (form === "space" && !isFlag && !isUpperCaseName(name) && !hasDigitAndLetter(value)) return false;
  if (secrecy !== "secret")
    return isCredential(value, name, secrecy) && (/\d/.test(value) ? value.length >= 4 : looksRandom(value));
  // A label such as "Enter your password", or a constant that names a field, such as "access_token".
  const isLabel =
    TELLING_WORD.test(value) && (value.includes(" ") || (!/\d/.test(value) && /^[A-Z]|^\w+_[a-z]+$/.test(value)));
  return (
    !isLabel &&
    !KEYWORD.test(value) &&
    !value.startsWith("--") &&
    !/^https?:|^same-origin$|^(?:Bearer|Basic|Token) $/.test(value)
  );
}

function fillsLine({ before, after }: Candidate): boolean {
  return /^\s*(?:- |export )?$/.test(before) && /^(?:\s+#.*|\s*)$/.test(after);
}

/** Code that has only `name: value` on a line gives a type, or a variable that is named for what it holds. */
function isYamlSetting(candidate: Candidate): boolean {
  const { name, value, hasColon } = candidate;
  if (!hasColon || !fillsLine(candidate) || value.length < 4 || /^[[{!&*]|[[(:]$|\[.*\]$/.test(value)) return false;
  const namesSecret = TELLING_WORD.test(value) && /^[A-Za-z_$.?!]+$/.test(value);
  if (namesSecret && (value.includes(".") || (/[A-Z]/.test(value) && !isUpperCaseName(name)))) return false;
  return value !== name && !SIZED_TYPE.test(value);
}

/** Prose and code have a plain word after a name too, so it counts only where a setting or a variable is written. */
function isWordSetting(candidate: Candidate): boolean {
  const { name, form, value, before, after } = candidate;
  if (form === "space") return /^(?:ENV|ARG) $/.test(before);
  if (form === "equals") return /(?:^|[^,\s] |["'=])$/.test(before) && !/^[,)]/.test(after) && value !== name;
  if (!fillsLine(candidate) || /^(?:self|this)\./.test(name)) return false;
  return isUpperCaseName(name) || !(TELLING_WORD.test(value) || /^[A-Z]|[a-z][A-Z]/.test(value));
}

function isBareSecret(candidate: Candidate): boolean {
  const { name, secrecy, form, value, before, after } = candidate;
  const isMarkup = form === "element" || form === "pair";
  if (KEYWORD.test(value) || /^\w+:\/\/|^0x[\da-f]{1,16}$/i.test(value)) return false;
  if (after.startsWith("(") || (after.startsWith("<") && !after.startsWith("</")) || SECRET_VARIABLE.test(value))
    return false;
  if (looksRandom(value)) return secrecy === "secret" || isCredential(value, name, secrecy);
  const isParameter = form === "equals" && /[?&;]$/.test(before);
  if (secrecy === "token" && isParameter) return !/^[A-Z]{2,6}$|^0x/.test(value);
  if (secrecy !== "secret" && !isCredential(value, name, secrecy)) return false;
  const isFlag = name.startsWith("-") && (form === "equals" || !WORD_AFTER_FLAG.test(value));
  const isVariable = form === "equals" && isUpperCaseName(name) && !/^[,)]/.test(after);
  if (isFlag || isParameter || isVariable || isMarkup || name === "requirepass") return true;
  if ((secrecy === "secret" || hasDigitAndLetter(value)) && isYamlSetting(candidate)) return true;
  if (form === "space" && (secrecy !== "secret" || /^(?:pass|secret)$/i.test(name))) return false;
  if (secrecy === "secret" && readsAsPassword(value)) return true;
  // In code, punctuation mostly follows a variable.
  const isPassword =
    secrecy === "secret" &&
    /^\w*\d\w*$/.test(value) &&
    ((candidate.hasColon && isUpperCaseName(name)) || !/^(?:[,;)]| [^\w#-])/.test(after));
  if (!isPassword && EXPRESSION.test(value) && !/^[A-Za-z]+\d*$|^[\w$]+\d\d[\w$]*!?$/.test(value)) return false;
  if (hasDigitAndLetter(value)) return !SIZED_TYPE.test(value);
  return secrecy === "secret" && value.length >= 4 && isWordSetting(candidate);
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

function secretAfter(text: string, nameEnd: number): Range[] {
  const name = matchAt(NAME_BEFORE, text, nameEnd)?.[1] ?? "";
  const nameStart = nameEnd - name.length;
  const signsUrl =
    /^(?:key|sig|[\w-]{0,8}signature)=/i.test(`${name}${text[nameEnd]}`) && /[?&]/.test(text[nameStart - 1] ?? "");
  const secrecy = signsUrl ? "secret" : secrecyOf(name);
  const separator = secrecy && matchAt(SEPARATOR, text, nameEnd);
  if (!secrecy || !separator) return [];
  const at = nameEnd + separator[0].length;
  const found = matchAt(VALUE_START, text, at);
  if (!found) return [];
  const opening = found[1] ?? found[2] ?? found[3] ?? "";
  const end = at + found[0].length;
  const candidate = {
    name,
    secrecy,
    form: FORMS[separator.slice(1).findIndex(Boolean)] as Form,
    hasColon: /^:\s/.test(separator[0]),
    value: found[0].slice(opening.length),
    before: text.slice(Math.max(0, nameStart - 40), nameStart).replace(/^.*\n/s, ""),
    after: text.slice(end, end + 40).replace(/[\r\n].*/s, ""),
  };
  if (candidate.form === "pair" && !(NAME_FIELD.test(candidate.before) && VALUE_FIELD.test(separator[0]))) {
    const isCode = !opening && EXPRESSION.test(candidate.value) && !/^\s*$/.test(candidate.after);
    if (isCode || !OTHER_NAME_FIELD.test(candidate.before) || !isPairedSecret(name, candidate.value)) return [];
  }
  // These headers have detectors of their own, which keep the scheme and know where the value ends.
  if (!opening && /(?:cookie|authorization)$/i.test(name) && !looksRandom(candidate.value)) return [];
  // In YAML a plain value runs to the end of its line.
  const isPhrase =
    !opening && candidate.hasColon && secrecy === "secret" && isUpperCaseName(name) && /^ +$/.test(candidate.before);
  const phrase = isPhrase && matchAt(PHRASE, text, at);
  if (phrase) return [[at, at + phrase[0].length]];
  if (REFERENCE.test(candidate.value) || !(opening ? isQuotedSecret : isBareSecret)(candidate)) return [];
  const whole = (matchAt(WHOLE_VALUE, text, at) as RegExpExecArray)[0];
  const closesDefault = separator[0] === ":-" && whole.endsWith("}");
  const value = whole.slice(opening.length, closesDefault ? -1 : undefined).split(COMMAND_FOLLOWS, 1)[0] as string;
  const valueEnd = at + opening.length + value.length;
  const moreKeys = (!opening && /keys$/i.test(name) && matchAt(MORE_KEYS, text, valueEnd)?.[0]) || "";
  return [[at + opening.length, valueEnd + moreKeys.length]];
}

export const NAMED_VALUE: SecretDetector = {
  // The last has a JSON Web Key read field by field.
  literals: [...NAME_LITERALS, '"kty'],
  pattern: new RegExp(`${NAME_ENDING}(?=${Object.values(SEPARATORS).join("|")})`, "gi"),
  locate: (text, match) => secretAfter(text, match.index + match[0].length),
};

const SECRET_DATA = /^( *)(?:data|stringData):[ \t]*\r?\n(?:\1 +.*(?:\r?\n|$)){1,4096}/gm;
const DATA_VALUE = /^( +(?:[\w.-]+: +["']?)?)(?![\s#|>]|\{\{|[\w.-]+:(?:\s|$)|\[REDACTED)(.*[^\s"'])/gm;
/** Where the documents of a YAML stream, or the items of a list of objects, begin. */
const DOCUMENT_START = /^(?=---|(?:- )?apiVersion:)/m;

/** Every value in a Kubernetes Secret, whatever its name. */
export const KUBERNETES_SECRET: SecretDetector = {
  literals: ["kind: Secret"],
  pattern: /kind: Secret\b.*/gs,
  *locate(text) {
    let offset = 0;
    for (const document of text.split(DOCUMENT_START)) {
      for (const data of /kind: Secret\b/.test(document) ? document.matchAll(SECRET_DATA) : []) {
        for (const { 0: line, 1: key = "", index } of data[0].matchAll(DATA_VALUE)) {
          const start = offset + data.index + index;
          yield [start + key.length, start + line.length];
        }
      }
      offset += document.length;
    }
  },
};
