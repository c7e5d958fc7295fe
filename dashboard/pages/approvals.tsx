import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { stateOf } from "../../collector/approvals/state.ts";
import type { Approval } from "../../collector/approvals/types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { Badge, type Tone } from "../components/badges.tsx";
import { Data } from "../components/captured.tsx";
import { Dialog } from "../components/dialog.tsx";
import { Facts, Time, useNow } from "../components/figures.tsx";
import { Card, Empty, Loaded, PageHeader, Problem, Snippet } from "../components/page.tsx";
import { type Column, Table } from "../components/table.tsx";
import { post, request } from "../data/api.ts";
import { changes } from "../data/live.ts";
import { useAction } from "../data/use-action.ts";
import { useLoad } from "../data/use-query.ts";
import { duration, NONE } from "../format.ts";

export const PENDING_APPROVALS = "/api/approvals?limit=500";
const RECENT_APPROVALS = "/api/approvals?status=all";

const TONES: Record<Approval["status"], Tone> = {
  pending: "warning",
  approved: "good",
  used: "good",
  denied: "veto",
  expired: "neutral",
  withdrawn: "neutral",
};

const isOpen = ({ status }: Approval): boolean => status === "pending" || status === "approved";

interface Board {
  /** Every call that has been pending since the page opened, oldest first. */
  readonly held: Approval[];
  readonly earlier: Approval[];
}

/** A settled call keeps its place and a new one goes last, so that no other call slides under the pointer. */
async function loadBoard(signal: AbortSignal, previous: Board | undefined): Promise<Board> {
  const list = async (path: string) => (await request<{ approvals: Approval[] }>(path, { signal })).approvals;
  const [pending, recent] = await Promise.all([list(PENDING_APPROVALS), list(RECENT_APPROVALS)]);
  const latest = new Map([...pending, ...recent].map((approval) => [approval.id, approval]));
  const known = new Map(
    [...(previous?.held ?? []), ...pending.toReversed()].map((approval) => [approval.id, approval]),
  );
  const held = await Promise.all(
    [...known].map(
      ([id, seen]) => latest.get(id) ?? (isOpen(seen) ? request<Approval>(`/api/approvals/${id}`, { signal }) : seen),
    ),
  );
  return { held, earlier: recent.filter(({ id }) => !known.has(id)) };
}

function Status(approval: Approval): VNode {
  return <Badge tone={approval.caller === "gone" ? "neutral" : TONES[approval.status]}>{stateOf(approval)}</Badge>;
}

/** What became of a request that is no longer pending. */
function outcomeOf({ status, decided_by, note }: Approval): string {
  if (!decided_by) return "Nobody decided, so the call did not run.";
  const unused = { approved: "No call has used it yet. ", expired: "Approved, but no call used it in time. " };
  const fate = status === "approved" || status === "expired" ? unused[status] : "";
  return `${fate}Decided by ${[decided_by, note].filter(Boolean).join(": ")}`;
}

function Countdown({ until }: { until: number }): VNode {
  const now = useNow(1000);
  const left = Math.max(0, Math.round((until - now) / 1000));
  // If the agent has died, nobody is waiting to announce the expiry.
  useEffect(() => {
    if (now > until) changes.set(["approvals"]);
  }, [Math.floor(now / 1000)]);
  return (
    <Badge tone="neutral" icon="waiting">
      {left > 0 ? `Expires in ${duration(left * 1000)}` : "Expiring"}
    </Badge>
  );
}

function Call(approval: Approval): VNode {
  const { reasons, agent, user_id, tenant, session_id, created_ms, trace_id, span_id, arguments_text } = approval;
  return (
    <>
      <ul class="reasons">
        {reasons.map((reason) => (
          <li key={reason}>{reason}</li>
        ))}
      </ul>
      <Data value={arguments_text} whole />
      <Facts
        of={{
          User: user_id,
          Tenant: tenant,
          Agent: agent,
          Session: session_id,
          Asked: <Time ms={created_ms} />,
          Trace: trace_id && <a href={tracePath(trace_id, span_id)}>{trace_id.slice(0, 8)}</a>,
        }}
      />
    </>
  );
}

function HeldCall({ approval }: { approval: Approval }): VNode {
  const { id, tool, status } = approval;
  const [note, setNote] = useState("");
  const { busy, error, run } = useAction("approvals");
  const decide = (verb: string): Promise<void> =>
    run(() => post(`/api/approvals/${id}/${verb}`, { note: note || undefined }));
  return (
    <article class={`card approval ${status}`} aria-label={tool} data-row tabIndex={-1}>
      <header class="card-header">
        <h2>{tool}</h2>
        <div class="actions">
          <span title={approval.caller === "gone" ? "The next identical call will use your decision." : undefined}>
            <Status {...approval} />
          </span>
          {status === "pending" && <Countdown until={approval.expires_ms} />}
        </div>
      </header>
      <div class="card-body">
        <Call {...approval} />
        <Problem message={error} />
      </div>
      {status === "pending" ? (
        <footer>
          <input
            aria-label="Note"
            placeholder="Note (optional)"
            maxLength={1000}
            value={note}
            onInput={({ currentTarget }) => setNote(currentTarget.value)}
          />
          <button type="button" class="button danger" aria-disabled={busy} onClick={() => decide("deny")}>
            Deny
          </button>
          <button type="button" class="button primary" aria-disabled={busy} onClick={() => decide("approve")}>
            Approve
          </button>
        </footer>
      ) : (
        <footer>
          <span class="clipped" role="status">
            {outcomeOf(approval)}
          </span>
        </footer>
      )}
    </article>
  );
}

function History({ approvals }: { approvals: Approval[] }): VNode {
  const [shown, setShown] = useState<Approval | undefined>(undefined);
  const columns: Column<Approval>[] = [
    { title: "Status", cell: (row) => <Status {...row} /> },
    {
      title: "Call",
      kind: "main",
      cell: (row) => (
        <>
          <button type="button" class="row-link" onClick={() => setShown(row)}>
            {row.tool}
          </button>
          <small>{row.note ?? row.reasons.join("; ")}</small>
        </>
      ),
    },
    { title: "User", kind: "minor", cell: ({ user_id }) => <span class="clipped">{user_id ?? NONE}</span> },
    { title: "Agent", kind: "minor", cell: ({ agent }) => <span class="clipped">{agent ?? NONE}</span> },
    { title: "Decided by", kind: "minor", cell: ({ decided_by }) => <span class="clipped">{decided_by ?? NONE}</span> },
    { title: "Asked", kind: "number", cell: ({ created_ms }) => <Time ms={created_ms} /> },
  ];
  return (
    <Card title="Recent decisions">
      <Table columns={columns} rows={approvals} keyOf={({ id }) => id} />
      {shown && (
        <Dialog title={shown.tool} onClose={() => setShown(undefined)}>
          <Call {...shown} />
          <Facts of={{ Status: <Status {...shown} />, "Decided by": shown.decided_by, Note: shown.note }} />
        </Dialog>
      )}
    </Card>
  );
}

export function ApprovalsPage(): VNode {
  return (
    <>
      <PageHeader title="Approvals" />
      <Loaded query={useLoad("approvals", ["approvals"], loadBoard)}>
        {({ held, earlier }) => (
          <>
            {held.length > 0 ? (
              <div class="halves">
                {held.map((approval) => (
                  <HeldCall key={approval.id} approval={approval} />
                ))}
              </div>
            ) : (
              <Empty icon="approvals" title="No call is waiting">
                <p>
                  A call waits here for a person when the agent's <code>belay.yaml</code> asks for it.
                </p>
                <Snippet text={"tools:\n  send_payment:\n    approve_if: args.amount > 100"} />
              </Empty>
            )}
            {earlier.length > 0 && <History approvals={earlier} />}
          </>
        )}
      </Loaded>
    </>
  );
}
