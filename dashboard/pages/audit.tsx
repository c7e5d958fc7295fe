import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AuditEntry, AuditPage as Entries } from "../../collector/access/types.ts";
import { approvalPath } from "../../collector/dashboard-paths.ts";
import { Data } from "../components/captured.tsx";
import { Dialog } from "../components/dialog.tsx";
import { Facts } from "../components/figures.tsx";
import { Search } from "../components/filters.tsx";
import { Icon } from "../components/icon.tsx";
import { Empty, Loaded, NoMatch, PageHeader, Problem } from "../components/page.tsx";
import { periodOf, RangePicker } from "../components/range.tsx";
import { Clipped, type Column, Pager, Table } from "../components/table.tsx";
import { Text } from "../components/text.tsx";
import { download, request } from "../data/api.ts";
import { useAction } from "../data/use-action.ts";
import { useLoad } from "../data/use-query.ts";
import { count, fullTime, words } from "../format.ts";
import { here, useParams, withParams } from "../router.ts";

function inBrief({ action, target, details }: AuditEntry): string {
  const pairs = Object.entries(details).filter(([name]) => name !== "id");
  const subject = action.startsWith("approval.") ? target.slice(0, 8) : target;
  return [subject, ...pairs.map(([name, value]) => `${words(name)}: ${value}`)].join(" · ");
}

function Entry({ entry, onClose }: { entry: AuditEntry; onClose(): void }): VNode {
  const { action, operator, role, time_ms, target, details } = entry;
  const link = action.startsWith("approval.") && <a href={approvalPath(target)}>{target}</a>;
  return (
    <Dialog title={action} onClose={onClose}>
      <Facts of={{ Operator: operator, Role: role, Time: fullTime(time_ms), Target: link || target }} />
      <Data value={details} />
    </Dialog>
  );
}

function EntryTable({ entries, next }: Entries): VNode {
  const [shown, setShown] = useState<AuditEntry | undefined>(undefined);
  const columns: Column<AuditEntry>[] = [
    {
      title: "Operator",
      cell: ({ operator, role }) => (
        <>
          <Clipped text={operator} />
          <small>{role}</small>
        </>
      ),
    },
    {
      title: "Action",
      kind: "main",
      cell: (entry) => (
        <>
          <button type="button" class="row-link" onClick={() => setShown(entry)}>
            {entry.action}
          </button>
          <small>
            <Text of={inBrief(entry).slice(0, 300).replace(/\s+/g, " ")} />
          </small>
        </>
      ),
    },
    { title: "Time", kind: "number", cell: ({ time_ms }) => <time class="wraps">{fullTime(time_ms)}</time> },
  ];
  return (
    <div class="card audit">
      <Table columns={columns} rows={entries} keyOf={({ id }) => String(id)} />
      <Pager next={next} summary={`${count(entries.length)} ${entries.length === 1 ? "entry" : "entries"}`} />
      {shown && <Entry entry={shown} onClose={() => setShown(undefined)} />}
    </div>
  );
}

export function AuditPage(): VNode {
  const params = useParams();
  const pathOf = (route: string, cursor?: string): string =>
    withParams(route, { q: params.q, ...periodOf(params), cursor });
  const query = useLoad(here({}), ["audit"], (signal) =>
    request<Entries>(pathOf("/api/audit", params.cursor), { signal }),
  );
  const { busy, error, run } = useAction();
  const save = (): Promise<void> => run(() => download(pathOf("/api/audit.csv"), "belay-audit-log.csv"));
  return (
    <>
      <PageHeader title="Audit log">
        <RangePicker usual="All" />
        <button type="button" class="button" aria-disabled={busy} onClick={save}>
          <Icon name="download" />
          Export CSV
        </button>
      </PageHeader>
      <div class="toolbar">
        <Search label="Search names, actions and notes" />
      </div>
      <Problem message={error} />
      <Loaded query={query}>
        {(page) => {
          if (page.entries.length > 0) return <EntryTable {...page} />;
          if (Object.keys(params).length > 0) return <NoMatch what="entries" clear="/audit" />;
          return (
            <Empty icon="audit" title="Nothing is logged yet">
              <p>Each decision, erasure and change of setting appears here, with the operator who made it.</p>
            </Empty>
          );
        }}
      </Loaded>
    </>
  );
}
