/** A statement's text, with each value kept apart to be sent as a parameter. */
export class Sql {
  readonly parts: readonly (string | { value: string | number })[];

  constructor(parts: Sql["parts"]) {
    this.parts = parts;
  }

  compile(): { query: string; query_params: Record<string, string | number> } {
    const query_params: Record<string, string | number> = {};
    const text = this.parts.map((part, place) => {
      if (typeof part === "string") return part;
      query_params[`p${place}`] = part.value;
      return `{p${place}: ${typeof part.value === "string" ? "String" : "Float64"}}`;
    });
    return { query: text.join(""), query_params };
  }
}

export function sql(texts: TemplateStringsArray, ...values: (Sql | string | number)[]): Sql {
  const partsOf = (value: Sql | string | number | undefined): Sql["parts"] =>
    value instanceof Sql ? value.parts : value === undefined ? [] : [{ value }];
  return new Sql(texts.flatMap((text, place) => [text, ...partsOf(values[place])]));
}

/** For fixed SQL only. */
export const raw = (text: string): Sql => new Sql([text]);

/** A whole number in the text itself, where ClickHouse takes no parameter or the type matters. */
export const whole = (number: number): Sql => raw(String(BigInt(number)));

/**
 * A list for `IN`, in the text itself, since a parameter may have only 128 KB. Every stored id is made of the
 * characters that pass here, so one that does not would match nothing.
 */
export function ids(values: Iterable<string>): Sql {
  return raw(`('${[...new Set(values)].filter((id) => /^[\w-]+$/.test(id)).join("','")}')`);
}

export function allOf(conditions: readonly (Sql | false | undefined)[]): Sql {
  const given = conditions.filter((condition) => condition instanceof Sql);
  return new Sql(["1", ...given.flatMap(({ parts }) => [" AND (", ...parts, ")"])]);
}

/** Nothing if there is no value. */
export const equal = (column: string, value: string | undefined): Sql | undefined =>
  value === undefined ? undefined : sql`${raw(column)} = ${value}`;
