/** Settings, forms and headers that give a name in one field and its value in another. */
import { hasDigitAndLetter, isCredential, isUpperCaseName, KEYWORD, secrecyOf, TELLING_WORD } from "./names.ts";

/** Besides a `name` or a `key`, and a `value`. These are also the fields of much that is no setting. */
export const OTHER_NAME_FIELDS =
  "k|id|field|label|var|variable|env|param|parameter|header|setting|property|selector|element";
export const OTHER_VALUE_FIELDS = "v|val|values|text|content|data|default|string|input";

const MAX_VALUE_CHARS = 256;
/** As a browser's tools name a field: `Password field`, or `input[name="password"]`. */
const AFTER_NAME = /(?:[ _-](?:field|input|textbox|box))?["'\]:* ]{0,3}$/i;
/** A tool's name, beside which `content` is its result. */
const ACTION =
  /^(?:get|set|reset|read|list|fetch|create|update|change|delete|rotate|revoke|check|verify|validate|generate|send|forgot|show)/i;

/** Whether a value is a secret, where the fields alone do not say that the name is the value's. */
export function isPairedSecret(given: string, value: string): boolean {
  if (given === "" || value.length < 4 || value.length > MAX_VALUE_CHARS) return false;
  const name = given.replace(AFTER_NAME, "");
  const secrecy = secrecyOf(name);
  if (!secrecy || ACTION.test(name) || !isCredential(value, name, secrecy)) return false;
  if (/^[[{<]|^\$[{(A-Z]|^https?:|\n/.test(value) || KEYWORD.test(value)) return false;
  // A currency's name may end in "token", beside an amount or a transaction's data.
  if (secrecy === "token" && /^(?:0x|[\d.]+$)/.test(value)) return false;
  if (!value.includes(" ") && (hasDigitAndLetter(value) || secrecy !== "secret")) return true;
  // Words may be a caption or a description.
  if (TELLING_WORD.test(value)) return false;
  return isUpperCaseName(name) || (/pass/i.test(name) && !value.includes(" "));
}
