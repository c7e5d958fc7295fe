import type { VNode } from "preact";
import type { Approval, ApprovalPage } from "../../collector/approvals/types.ts";
import { approvalPath } from "../../collector/dashboard-paths.ts";
import { layOut } from "../../core/json-layout.ts";
import { optionsOf, Search, SelectFilter } from "../components/filters.tsx";
import { Card, Loaded } from "../components/page.tsx";
import { periodOf, RangePicker } from "../components/range.tsx";
import { Clipped, type Column, Pager, RowLink, Table } from "../components/table.tsx";
import { Text } from "../components/text.tsx";
import { request } from "../data/api.ts";
import { useLoad } from "../data/use-query.ts";
import { fullTime, NONE, plural } from "../format.ts";
import { here, useParams, withParams } from "../router.ts";
import { Status } from "./status.tsx";

const PAGE_SIZE = 50;
const LISTED_CHARS = 300;

const inOneLine = (json: string): string =>
  layOut(json, true)
    .map(({ text }) => text)
    .join("")
    .slice(0, LISTED_CHARS);

const COLUMNS: Column<Approval>[] = [
  { title: "Status", cell: (row) => <Status {...row} /> },
  {
    title: "Call",
    kind: "main",
    cell: ({ id, tool, arguments_text }) => (
      <>
        <RowLink href={approvalPath(id)} name={tool} />
        <small>
          <Text of={inOneLine(arguments_text)} />
        </small>
      </>
    ),
  },
  {
    title: "User",
    kind: "minor",
    cell: ({ user_id, agent }) => (
      <>
        <Clipped text={user_id} />
        <small>{agent && <Clipped text={agent} />}</small>
      </>
    ),
  },
  {
    title: "Decided by",
    kind: "minor",
    cell: ({ decided_by, note }) => (
      <>
        <Clipped text={decided_by} />
        <small>{note && <Clipped text={note} />}</small>
      </>
    ),
  },
  { title: "Asked", kind: "number", cell: ({ created_ms }) => <time class="wraps">{fullTime(created_ms)}</time> },
  {
    title: "Decided",
    kind: "number minor",
    cell: ({ decided_ms }) => <time>{decided_ms ? fullTime(decided_ms) : NONE}</time>,
  },
];

export function History(): VNode {
  const params = useParams();
  const { q, status = "settled", cursor } = params;
  const query = useLoad(here({}), ["approvals"], (signal) => {
    const { from, to: before } = periodOf(params);
    const filter = { status, q, from, before, cursor, limit: PAGE_SIZE };
    return request<ApprovalPage>(withParams("/api/approvals", filter), { signal });
  });
  const none = Object.keys(params).length > 0 ? "No settled call matches." : "No call has been settled yet.";
  return (
    <Card title="History">
      <div class="toolbar history-filters">
        <Search label="Search the history" />
        <SelectFilter
          param="status"
          label="Outcome"
          options={optionsOf(["approved", "used", "denied", "expired", "withdrawn"])}
        />
        <RangePicker usual="All" />
      </div>
      <Loaded query={query}>
        {({ approvals, next }) => (
          <div>
            {approvals.length > 0 && <Table columns={COLUMNS} rows={approvals} keyOf={({ id }) => id} />}
            <Pager next={next} summary={approvals.length > 0 ? plural(approvals.length, "call") : none} />
          </div>
        )}
      </Loaded>
    </Card>
  );
}
