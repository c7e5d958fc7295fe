import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { FindingPage, StoredFinding } from "../../collector/api-types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { Badge, SeverityBadge } from "../components/badges.tsx";
import { Time } from "../components/figures.tsx";
import { Problem } from "../components/page.tsx";
import { Clipped, type Column, Pager, RowLink, Table } from "../components/table.tsx";
import { offerUndo } from "../components/toast.tsx";
import { post } from "../data/api.ts";
import { may } from "../data/login.ts";
import { useAction } from "../data/use-action.ts";
import { plural, words } from "../format.ts";

export const SOURCES = { guard: "Guard", collector: "Collector", judge: "Model review" } as const;

const COLUMNS: Column<StoredFinding>[] = [
  { title: "Severity", sort: "severity", cell: ({ severity }) => <SeverityBadge severity={severity} /> },
  {
    title: "Finding",
    kind: "main",
    cell: (row) => (
      <RowLink
        href={tracePath(row.trace_id, row.span_id)}
        name={row.rule}
        detail={`${words(row.category)} in the ${words(row.surface)} of ${row.span_name}`}
      />
    ),
  },
  { title: "Agent", kind: "minor", cell: ({ agent }) => <Clipped text={agent} /> },
  { title: "Found by", kind: "minor", cell: ({ source }) => SOURCES[source] },
  {
    title: "Call",
    kind: "minor",
    cell: ({ stopped }) =>
      stopped ? (
        <Badge tone="veto" icon="veto">
          Vetoed
        </Badge>
      ) : (
        <span class="muted">Not stopped</span>
      ),
  },
  { title: "When", kind: "number", sort: "time", cell: ({ time_ms }) => <Time ms={time_ms} /> },
];

const setResolved = (ids: string[], resolved: boolean): Promise<unknown> =>
  post("/api/findings/resolve", { ids, resolved });
const isOpen = ({ resolved_ms }: StoredFinding): boolean => resolved_ms === null;

interface Props {
  /** The list as it is now. */
  page: FindingPage;
  /** Whether a finding stays on the list when its status changes. */
  showsAll: boolean;
  empty: VNode;
}

/** Rows keep their places until the user asks for the list anew, so that a click lands on the finding that was read. */
export function FindingTable({ page, showsAll, empty }: Props): VNode {
  const [held, setHeld] = useState(page);
  const [ticked, setTicked] = useState<readonly string[]>([]);
  const [changed, setChanged] = useState<Record<string, string | undefined>>({});
  const { error, run } = useAction("findings");
  if (held.findings.length === 0 && held !== page) setHeld(page);
  if (held.findings.length === 0) return empty;

  const latest = new Map(page.findings.map((finding) => [finding.id, finding]));
  const rows = held.findings.map((finding) => latest.get(finding.id) ?? finding);
  // Past the last row that is still listed, a row may only have been pushed to the next page.
  const lastListed = page.next === null ? rows.length : rows.findLastIndex(({ id }) => latest.has(id));
  const noteOn = (row: StoredFinding): string | undefined =>
    changed[row.id] ??
    (latest.has(row.id) || rows.indexOf(row) > lastListed ? undefined : showsAll ? "Removed" : "Handled");
  const usable = rows.filter((row) => !noteOn(row));
  const chosen = usable.filter(({ id }) => ticked.includes(id));
  const others = page.findings.filter(({ id }) => !rows.some((row) => row.id === id)).length;

  function change(findings: StoredFinding[], resolved: boolean): Promise<void> {
    const ids = findings.filter((finding) => isOpen(finding) === resolved).map(({ id }) => id);
    const word = resolved ? "Resolved" : "Reopened";
    const note = (text?: string): void =>
      setChanged((notes) => ({ ...notes, ...Object.fromEntries(ids.map((id) => [id, text])) }));
    return run(async () => {
      await setResolved(ids, resolved);
      note(word);
      setTicked([]);
      offerUndo(
        `${word} ${plural(ids.length, "finding")}.`,
        () => setResolved(ids, !resolved).then(() => note()),
        "findings",
      );
    });
  }

  function refresh(): void {
    setHeld(page);
    setChanged({});
  }

  const everyOne = chosen.length > 0 && chosen.length === usable.length;
  const selection: Column<StoredFinding> = {
    title: "Select",
    header: (
      <input
        type="checkbox"
        aria-label="Select all"
        checked={everyOne}
        onChange={() => setTicked(everyOne ? [] : usable.map(({ id }) => id))}
      />
    ),
    cell: (row) => (
      <input
        type="checkbox"
        aria-label={`Select ${row.rule}`}
        checked={chosen.includes(row)}
        disabled={!usable.includes(row)}
        onChange={() => setTicked(ticked.includes(row.id) ? ticked.filter((id) => id !== row.id) : [...ticked, row.id])}
      />
    ),
  };
  const action: Column<StoredFinding> = {
    title: "Action",
    kind: "number",
    cell: (row) => (
      <button
        type="button"
        class="button small row-action"
        aria-disabled={!usable.includes(row)}
        onClick={() => usable.includes(row) && change([row], isOpen(row))}
      >
        {changed[row.id] ? `✓ ${changed[row.id]}` : (noteOn(row) ?? (isOpen(row) ? "Resolve" : "Reopen"))}
      </button>
    ),
  };
  const bulk = (label: string, resolved: boolean): VNode | false =>
    chosen.some((row) => isOpen(row) === resolved) && (
      <button type="button" class={resolved ? "button primary" : "button"} onClick={() => change(chosen, resolved)}>
        {label}
      </button>
    );
  return (
    <>
      <div class="card held">
        {others > 0 && (
          <button type="button" class="button small primary arrivals" onClick={refresh}>
            Show {plural(others, "more finding")}
          </button>
        )}
        <Table
          columns={may("approver") ? [selection, ...COLUMNS, action] : COLUMNS}
          rows={rows}
          keyOf={({ id }) => id}
          usual="time"
          paged
        />
        <Pager next={held.next} summary={plural(usable.length, "finding")} />
      </div>
      {(chosen.length > 0 || error) && (
        <div class="card selection">
          <Problem message={error} />
          {chosen.length > 0 && `${chosen.length} selected`}
          {bulk("Resolve selected", true)}
          {bulk("Reopen selected", false)}
        </div>
      )}
    </>
  );
}
