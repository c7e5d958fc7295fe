/**
 * The form in which long texts are stored and sent: a template, with a hole for each part that is kept by itself. The
 * dashboard imports this file.
 */

/** JSON forbids these characters outside escapes, so they can mark the holes. A hole takes its text: */
export const HOLE = {
  /** as it is, */
  value: "\x01",
  /** as `JSON.stringify` quotes it, */
  string: "\x02",
  /** as Python's `json.dumps` quotes it, */
  asciiString: "\x03",
  /** or as it is, where it is a run of a list's messages. */
  run: "\x04",
} as const;

// biome-ignore lint/suspicious/noControlCharactersInRegex: they mark the holes
export const HOLES = /[\x01-\x04]/g;

/** `refs` name the texts for the holes, in order. With no refs, the text has no holes, whatever its characters. */
export interface Template<Ref = string> {
  readonly text: string;
  readonly refs: readonly Ref[];
}

export type Lookup<Ref> = (ref: Ref) => Template<Ref>;

export function asciiOnly(json: string): string {
  return json.replace(/[\x7f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The text that a template was made from. */
export function expand<Ref>({ text, refs }: Template<Ref>, lookup: Lookup<Ref>): string {
  if (refs.length === 0) return text;
  let place = 0;
  return text.replace(HOLES, (hole) => {
    const part = expand(lookup(refs[place++] as Ref), lookup);
    if (hole === HOLE.value || hole === HOLE.run) return part;
    return hole === HOLE.string ? JSON.stringify(part) : asciiOnly(JSON.stringify(part));
  });
}

const isList = (text: string): boolean => /^\[[\s,]*\]$/.test(text.replace(HOLES, ""));

/** The refs of a list's messages, or nothing if the template is not a list that was split into its messages. */
export function messageRefs<Ref>(template: Template<Ref>, lookup: Lookup<Ref>): Ref[] | undefined {
  const found: Ref[] = [];
  const collect = ({ text, refs }: Template<Ref>): boolean =>
    (text.match(HOLES) ?? []).every((hole, place) => {
      const ref = refs[place] as Ref;
      return hole === HOLE.run ? collect(lookup(ref)) : hole === HOLE.value && found.push(ref);
    });
  return template.refs.length > 0 && isList(template.text) && collect(template) ? found : undefined;
}
