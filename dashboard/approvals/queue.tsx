import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Approval, ApprovalPage } from "../../collector/approvals/types.ts";
import { Empty, Loaded, Snippet } from "../components/page.tsx";
import { RequestError, request } from "../data/api.ts";
import { changes } from "../data/live.ts";
import { useLoad } from "../data/use-query.ts";
import { count } from "../format.ts";
import { HeldCall } from "./held-call.tsx";

export const PENDING_APPROVALS = "/api/approvals?limit=500";
const CARDS_AT_ONCE = 20;
/** How long a settled call shows its outcome, before it is left to the history. */
const OUTCOME_MS = 1500;
const RECHECK_MS = 5000;

const isPending = ({ status }: Approval): boolean => status === "pending";

/** Nothing announces that a request has expired, or that its agent has died along with its collector. */
export function useRecheck(approvals: readonly Approval[]): void {
  useEffect(() => {
    const expiries = approvals.filter(isPending).map(({ expires_ms }) => expires_ms - Date.now());
    if (expiries.length === 0) return;
    const timer = setTimeout(() => changes.set(["approvals"]), Math.max(1000, Math.min(RECHECK_MS, ...expiries)));
    return () => clearTimeout(timer);
  });
}

interface Held {
  /** Oldest first, so that a new call goes last and moves no other. */
  readonly calls: Approval[];
  readonly isPartial: boolean;
}

function unlessErased(error: unknown): [] {
  if (error instanceof RequestError && error.status === 404) return [];
  throw error;
}

/** A call that was on the page and has settled keeps its place, with its outcome. */
async function loadHeld(signal: AbortSignal, onPage: readonly Approval[]): Promise<Held> {
  const { approvals, next } = await request<ApprovalPage>(PENDING_APPROVALS, { signal });
  const pending = new Map(approvals.toReversed().map((approval) => [approval.id, approval]));
  const kept = await Promise.all(
    onPage.map(
      ({ id }) => pending.get(id) ?? request<Approval>(`/api/approvals/${id}`, { signal }).catch(unlessErased),
    ),
  );
  for (const { id } of onPage) pending.delete(id);
  return { calls: [...kept.flat(), ...pending.values()], isPartial: next !== null };
}

/** The ids of settled calls that have left the page. None leaves while the pointer is on a call that it would move. */
function useCleared(calls: readonly Approval[]): ReadonlySet<string> {
  const [cleared, setCleared] = useState<ReadonlySet<string>>(new Set());
  const settled = calls.filter((call) => !isPending(call) && !cleared.has(call.id)).map(({ id }) => id);
  useEffect(() => {
    if (settled.length === 0) return;
    const timer = setInterval(() => {
      const isAiming =
        matchMedia("(hover: hover)").matches && document.querySelector(".approval:not(.pending) ~ .pending:hover");
      if (!isAiming) setCleared((before) => new Set([...before, ...settled]));
    }, OUTCOME_MS);
    return () => clearInterval(timer);
    // Not on each new outcome, which in a busy queue would put the clearing off for ever.
  }, [settled[0]]);
  return cleared;
}

export function Queue(): VNode {
  const onPage = useRef<Approval[]>([]);
  const [room, setRoom] = useState(CARDS_AT_ONCE);
  const query = useLoad("held", ["approvals"], (signal) => loadHeld(signal, onPage.current));
  const cleared = useCleared(query.data?.calls ?? []);
  const calls = query.data?.calls.filter(({ id }) => !cleared.has(id)) ?? [];
  onPage.current = calls.slice(0, room);
  useRecheck(calls);
  return (
    <Loaded query={query}>
      {({ isPartial }) => (
        <>
          {isPartial && (
            <p class="notice warning">These are the newest 500. Older calls appear as these are decided.</p>
          )}
          {onPage.current.map((approval) => (
            <HeldCall key={approval.id} approval={approval} />
          ))}
          {calls.length > room && (
            <button type="button" class="button" onClick={() => setRoom(room + CARDS_AT_ONCE)}>
              Show more ({count(calls.length - room)} left)
            </button>
          )}
          {calls.length === 0 && (
            <Empty icon="approvals" title="No call is waiting">
              <p>
                A call waits here for a person when the agent's <code>belay.yaml</code> asks for it.
              </p>
              <Snippet text={"tools:\n  send_payment:\n    approve_if: args.amount > 100"} />
            </Empty>
          )}
        </>
      )}
    </Loaded>
  );
}
