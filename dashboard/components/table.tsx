import type { ComponentChildren, VNode } from "preact";
import type { Totals } from "../../collector/api-types.ts";
import { NONE, tokensOf } from "../format.ts";
import { here, setParams, useParams } from "../router.ts";
import { Outcomes } from "./badges.tsx";
import { Cost, Tokens } from "./figures.tsx";
import { Icon } from "./icon.tsx";
import { Text } from "./text.tsx";

export interface Column<Row> {
  readonly title: string;
  /** Shown in place of the title. */
  readonly header?: ComponentChildren;
  /** `main` takes the spare width, and `minor` goes on a narrow screen. */
  readonly kind?: "main" | "number" | "minor" | "number minor";
  /** The name of its order, in the address and in the API. */
  readonly sort?: string;
  /** What the browser sorts by: numbers from the largest, and texts from A. */
  value?(row: Row): number | string;
  cell(row: Row): ComponentChildren;
}

export const USAGE_COLUMNS: Column<Totals>[] = [
  { title: "Tokens", kind: "number minor", sort: "tokens", value: tokensOf, cell: (row) => <Tokens of={row} /> },
  { title: "Cost", kind: "number", sort: "cost", value: (row) => row.cost_usd, cell: (row) => <Cost of={row} /> },
];

export const OUTCOME_COLUMN: Column<Totals> = { title: "Outcome", cell: (row) => <Outcomes of={row} /> };

interface TableProps<Row> {
  columns: readonly Column<Row>[];
  rows: readonly Row[];
  keyOf(row: Row): string;
  /** The parameter of the address that names the order. A `-` before the name reverses it. */
  param?: string;
  /** The order when the address names none. */
  usual?: string;
  /** The rows are one page of a longer list, which the collector has sorted. */
  paged?: boolean;
}

/** So many fit side by side on a phone. */
const FEW_COLUMNS = 3;
const collator = new Intl.Collator(undefined, { numeric: true });

function sorted<Row>(rows: readonly Row[], value: (row: Row) => number | string, sign: number): Row[] {
  return rows.toSorted((first, second) => {
    const [a, b] = [value(first), value(second)];
    return sign * (typeof a === "string" ? collator.compare(a, String(b)) : Number(b) - a);
  });
}

export function Table<Row>({ columns, rows, keyOf, param = "sort", usual = "", paged }: TableProps<Row>): VNode {
  const order = useParams()[param] ?? usual;
  const reversed = order.startsWith("-");
  const active = columns.find(({ sort }) => sort === order.replace(/^-/, ""));
  const shown = active?.value && !paged ? sorted(rows, active.value, reversed ? -1 : 1) : rows;
  const isAlphabetical = rows[0] !== undefined && typeof active?.value?.(rows[0]) === "string";
  function choose({ sort }: Column<Row>): void {
    const next = sort === order && !paged ? `-${sort}` : sort;
    setParams({ [param]: next === usual ? null : next });
  }
  return (
    <div class={columns.filter(({ kind }) => !kind?.includes("minor")).length > FEW_COLUMNS ? "table" : "table few"}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column.title}
                scope="col"
                class={column.kind}
                aria-sort={column === active ? (isAlphabetical === reversed ? "descending" : "ascending") : undefined}
              >
                {column.sort ? (
                  <button type="button" onClick={() => choose(column)}>
                    {column.title}
                    <Icon name="sort" />
                  </button>
                ) : (
                  (column.header ?? column.title)
                )}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={keyOf(row)} data-row>
              {columns.map(({ title, kind, cell }) => (
                <td key={title} class={kind} data-title={title}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A row's name, with a second line. Its link covers the whole row. */
export function RowLink({ href, name, detail }: { href: string; name: string; detail?: string }): VNode {
  return (
    <>
      <a class="row-link" href={href} title={name}>
        <Text of={name} />
      </a>
      {detail && <small title={detail}>{detail}</small>}
    </>
  );
}

/** A name in a cell, cut off where it is long. */
export function Clipped({ text }: { text: string | null | undefined }): VNode {
  return (
    <span class="clipped" title={text ?? undefined}>
      <Text of={text ?? NONE} />
    </span>
  );
}

export function Meter({ share }: { share: number }): VNode {
  return (
    <span class="meter">
      <span style={{ width: `${share * 100}%` }} />
    </span>
  );
}

export function Pager({ next, summary }: { next: string | null; summary: string }): VNode {
  const { cursor, sort } = useParams();
  return (
    <nav class="pager" aria-label="Pages">
      <span>{summary}</span>
      {cursor && (
        <a class="button" href={here({ cursor: null })}>
          {sort ? "First" : "Newest"}
        </a>
      )}
      {next && (
        <a class="button" rel="next" href={here({ cursor: next })}>
          {sort ? "Next" : "Older"}
        </a>
      )}
    </nav>
  );
}
