import type { VNode } from "preact";
import type { QuotaUse, TotalsBy } from "../../collector/api-types.ts";
import { Badge } from "../components/badges.tsx";
import { BreakdownCard, GROUPS } from "../components/breakdown.tsx";
import { AgentFilter, Segments } from "../components/filters.tsx";
import { Card, Empty, Loaded, PageHeader, Snippet } from "../components/page.tsx";
import { RangePicker, USUAL_RANGE } from "../components/range.tsx";
import { Clipped, type Column, Meter, Table } from "../components/table.tsx";
import { useQuery } from "../data/use-query.ts";
import { compact, dayAndTime, dollars } from "../format.ts";
import { setParams, useParams } from "../router.ts";

const MAX_ROWS = 200;
const UNITS = { calls: " calls", tokens: " tokens", usd: "", sum: "" };

const shareOf = ({ used, max }: QuotaUse): number => (used >= max ? 1 : used / max);
const ownerOf = ({ user, tenant }: QuotaUse): string => [user, tenant].filter(Boolean).join(" in ") || "Everyone";

function Use(quota: QuotaUse): VNode {
  const { used, max, measure, partial } = quota;
  const format = measure === "usd" ? dollars : compact;
  return (
    <>
      {partial && "≥ "}
      {format(used)} of {format(max)}
      {UNITS[measure]}
      <Meter share={shareOf(quota)} />
    </>
  );
}

const QUOTA_COLUMNS: Column<QuotaUse>[] = [
  {
    title: "Quota",
    kind: "main",
    sort: "name",
    value: ({ name }) => name,
    cell: (quota) => (
      <>
        <b>{quota.name}</b> {quota.used >= quota.max && <Badge tone="veto">Spent</Badge>}
        <small>
          <Clipped text={ownerOf(quota)} />
        </small>
      </>
    ),
  },
  { title: "Used", kind: "number", sort: "used", value: shareOf, cell: (quota) => <Use {...quota} /> },
  {
    title: "Resets",
    kind: "number minor",
    sort: "resets",
    value: ({ resets_ms }) => resets_ms,
    cell: ({ resets_ms }) => dayAndTime(resets_ms),
  },
];

function Quotas(): VNode {
  const note = <span class="muted">Now, for the busiest, under the collector's policy</span>;
  return (
    <Loaded query={useQuery<{ quotas: QuotaUse[] }>("/api/quotas", "traces")} quiet>
      {({ quotas }) =>
        quotas.length > 0 && (
          <Card title="Quotas" actions={note}>
            <Table
              columns={QUOTA_COLUMNS}
              rows={quotas}
              keyOf={({ name, measure, user, tenant }) => JSON.stringify([name, measure, user, tenant])}
              param="quota_sort"
              usual="used"
            />
          </Card>
        )
      }
    </Loaded>
  );
}

function Nothing({ by }: { by: TotalsBy }): VNode {
  return (
    <Empty icon="usage" title={`No run in this period names ${by === "agent" ? "an" : "a"} ${by}`}>
      {(by === "user" || by === "tenant") && (
        <>
          <p>Say whose work a run is, and its cost shows here.</p>
          <Snippet text={'await session({ id: "thread-7", user: { id: "u_42" }, tenant: "acme" }, work);'} />
        </>
      )}
    </Empty>
  );
}

export function UsagePage(): VNode {
  const { by: named = "" } = useParams();
  const by = Object.hasOwn(GROUPS, named) ? (named as TotalsBy) : "agent";
  return (
    <>
      <PageHeader title="Usage">
        <AgentFilter />
        <RangePicker usual={USUAL_RANGE} />
      </PageHeader>
      <div class="toolbar">
        <Segments label="Group by" options={Object.entries(GROUPS)} chosen={by} onChoose={(by) => setParams({ by })} />
      </div>
      <BreakdownCard key={by} by={by} limit={MAX_ROWS} wide empty={<Nothing by={by} />} />
      <Quotas />
    </>
  );
}
