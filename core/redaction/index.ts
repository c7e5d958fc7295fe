export const REDACTED = "[REDACTED]";

const SECRET = new RegExp(
  [
    /-----BEGIN [A-Z ]{0,24}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,24}PRIVATE KEY-----|$)/,
    /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
    /\bsk-[\w-]{20,}/,
    /\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza)[\w-]{16,}/,
    /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/,
    /(?<=\b[Bb]earer )[\w.~+/-]{20,}=*/,
    /(?<=:\/\/)[^\s:/@"]{0,256}:[^\s/@"]{1,256}(?=@)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

const SENSITIVE_FIELD =
  /(?:password|passwd|secret|api[_-]?key|authorization|private[_-]?key|(?:access|refresh|auth)[_-]?token)$/i;

/** Masks the secrets in a text and leaves the rest as it is. */
export function redact(text: string): string {
  return text.replace(SECRET, REDACTED);
}

/** Whether a field's name alone says that its value is a secret. */
export function isSensitiveField(name: string): boolean {
  return SENSITIVE_FIELD.test(name);
}
