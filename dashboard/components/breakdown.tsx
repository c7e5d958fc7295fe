import type { VNode } from "preact";
import type { Breakdown, TotalsBy, TotalsPage } from "../../collector/api-types.ts";
import { request } from "../data/api.ts";
import { useLoad } from "../data/use-query.ts";
import { count, duration } from "../format.ts";
import { type Params, useParams, withParams } from "../router.ts";
import { Card, Loaded } from "./page.tsx";
import { periodOf, USUAL_RANGE } from "./range.tsx";
import { type Column, OUTCOME_COLUMN, RowLink, Table, USAGE_COLUMNS } from "./table.tsx";

export const GROUPS: Record<TotalsBy, string> = {
  agent: "Agents",
  model: "Models",
  user: "Users",
  tenant: "Tenants",
  tool: "Tools",
};

const failures = (title: string, key: "errors" | "vetoes"): Column<Breakdown> => ({
  title,
  kind: "number",
  cell: (row) => <span class={row[key] === 0 ? "muted" : undefined}>{count(row[key])}</span>,
});

function columnsOf(by: TotalsBy, filter: Params, wide: boolean): Column<Breakdown>[] {
  const nameOf = ({ name, tenant }: Breakdown): VNode =>
    name ? (
      <RowLink
        href={withParams("/traces", { ...filter, tenant, [by]: name })}
        name={name}
        detail={tenant ?? undefined}
      />
    ) : (
      <span class="muted">
        No {by} named{tenant && ` in ${tenant}`}
      </span>
    );
  return [
    { title: "Name", kind: "main", cell: nameOf },
    ...(wide && by !== "tool" ? [OUTCOME_COLUMN] : []),
    {
      title: by === "model" || by === "tool" ? "Calls" : "Runs",
      kind: "number",
      sort: "calls",
      cell: (row) => count(row.calls),
    },
    { title: "Mean time", kind: "number minor", sort: "duration", cell: ({ mean_ms }) => duration(mean_ms) },
    ...(by === "tool" ? [failures("Errors", "errors"), failures("Vetoes", "vetoes")] : USAGE_COLUMNS),
  ];
}

interface Props {
  by: TotalsBy;
  limit: number;
  /** It has the page's whole width. */
  wide?: boolean;
  /** Shown where no run names one. By default there is then no card. */
  empty?: VNode;
}

/** Totals over the period in the address, the costliest first. */
export function BreakdownCard({ by, limit, wide = false, empty }: Props): VNode {
  const [param, usual] = [`${by}_sort`, by === "tool" ? "calls" : "cost"];
  const { agent, range = USUAL_RANGE, from, to, [param]: sort = usual } = useParams();
  const query = useLoad(JSON.stringify([by, agent, range, from, to, sort]), ["traces", "findings"], (signal) => {
    const path = withParams("/api/totals", { by, agent, sort, limit, ...periodOf({ range, from, to }) });
    return request<TotalsPage>(path, { signal });
  });
  return (
    <Loaded query={query} quiet={!empty}>
      {({ rows, omitted, from_ms, to_ms }) => {
        if (rows.every(({ name }) => name === "")) return empty;
        const period = from || to ? { from: from_ms, to: to_ms } : { range };
        const all = withParams("/usage", { by, agent, ...period, [param]: sort });
        const more = empty ? (
          <span class="muted">{count(omitted)} more not shown</span>
        ) : (
          <a href={all}>{count(omitted)} more</a>
        );
        return (
          <Card title={GROUPS[by]} actions={omitted > 0 && more}>
            <Table
              columns={columnsOf(by, { agent, ...period }, wide)}
              rows={rows}
              keyOf={({ name, tenant }) => JSON.stringify([name, tenant])}
              param={param}
              usual={usual}
              paged
            />
          </Card>
        );
      }}
    </Loaded>
  );
}
