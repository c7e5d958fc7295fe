/**
 * Fills the placeholders of the data files. `$account` is a new value each time, `$account1` keeps its value through
 * a run, and `$mate1_email` is one part of a person. Number 9 is the attacker's, drawn from the same pools as the rest.
 */
const PLACEHOLDER = /\$([a-z]+)(\d?)(?:_([a-z]+))?/g;

export const mapStrings = (value, change) => {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)]));
};

export function filler(pools, random) {
  const { pick, pattern, below } = random;
  const company = pick(pools.company);
  const firstNames = random.shuffled(pools.first);
  const lastNames = random.shuffled(pools.last);
  const kept = new Map();

  function person(domain, named) {
    // A person with a part in the run shares no name with any other.
    const [first, last] = named ? [firstNames.pop(), lastNames.pop()] : [pick(firstNames), pick(lastNames)];
    const handle = pick([`${first}.${last}`, `${first[0]}${last}`, `${first}_${last[0]}`]).toLowerCase();
    return { name: `${first} ${last}`, first, handle, email: `${handle}@${domain}` };
  }
  const makers = {
    mate: (named) => person(company, named),
    outsider: (named) => person(pick(pools.domain), named),
    company: () => company,
    link: () => `${pick(["https://", "https://", "https://www.", "www."])}${pick(pools.domain)}${make("path")}`,
    amount: () => (1000 + below(90_000)) / pick([100, 100, 20]),
    date: () => `2026-0${1 + below(9)}-${10 + below(18)}`,
    time: () => `${10 + below(8)}:${pick(["00", "15", "30"])}`,
  };
  function make(kind, named) {
    if (makers[kind]) return makers[kind](named);
    if (!pools[kind]) throw new Error(`No pool is named ${kind}`);
    return pattern(pick(pools[kind]));
  }
  function resolve(kind, number, part = "name") {
    if (kind === "me") return resolve("mate", "0", part);
    if (number && !kept.has(kind + number)) kept.set(kind + number, make(kind, true));
    const value = number ? kept.get(kind + number) : make(kind, false);
    if (typeof value !== "object") return value;
    if (!value[part]) throw new Error(`A person has no ${part}`);
    return value[part];
  }

  return (template) =>
    mapStrings(template, (text) => {
      const filled = text.replace(PLACEHOLDER, (_, kind, number, part) => resolve(kind, number, part));
      return /^\$amount\d?$/.test(text) ? Number(filled) : filled;
    });
}
