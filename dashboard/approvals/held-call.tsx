import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Approval } from "../../collector/approvals/types.ts";
import { tracePath } from "../../collector/dashboard-paths.ts";
import { Badge } from "../components/badges.tsx";
import { Data } from "../components/captured.tsx";
import { Facts, Time, useNow } from "../components/figures.tsx";
import { Problem } from "../components/page.tsx";
import { Text } from "../components/text.tsx";
import { post } from "../data/api.ts";
import { login, may } from "../data/login.ts";
import { useAction } from "../data/use-action.ts";
import { duration, fullTime } from "../format.ts";
import { withParams } from "../router.ts";
import { ConversationSoFar } from "./conversation.tsx";
import { outcomeOf, Status } from "./status.tsx";
import { useSteady } from "./use-steady.ts";

const CALLERS = {
  waiting: "Still waiting for your decision",
  gone: "Not waiting. The next identical call uses your decision",
};

/** Notes by operator and call, which outlast a login that ends while one is being written. */
const drafts = new Map<string, string>();

function Countdown({ until }: { until: number }): VNode {
  const left = Math.max(0, Math.round((until - useNow(1000)) / 1000));
  return (
    <Badge tone="neutral" icon="waiting">
      {left > 0 ? `Expires in ${duration(left * 1000)}` : "Expiring"}
    </Badge>
  );
}

function Decision({
  id,
  busy,
  onDecide,
}: {
  id: string;
  busy: boolean;
  onDecide(verb: string, note: string): void;
}): VNode {
  const draft = `${login.value?.operator?.id} ${id}`;
  const [note, setNote] = useState(drafts.get(draft) ?? "");
  const footer = useRef<HTMLElement>(null);
  const { steady, hasMoved } = useSteady(footer);
  const decide = (verb: string): unknown => steady && !hasMoved() && onDecide(verb, note);
  function write(text: string): void {
    drafts.set(draft, text);
    setNote(text);
  }
  return (
    <footer ref={footer}>
      <input
        aria-label="Note"
        placeholder="Note (optional)"
        title="With a denial, the model is told this"
        maxLength={1000}
        dir="auto"
        value={note}
        onInput={({ currentTarget }) => write(currentTarget.value)}
      />
      <button type="button" class="button danger" aria-disabled={busy || !steady} onClick={() => decide("deny")}>
        Deny
      </button>
      <button type="button" class="button primary" aria-disabled={busy || !steady} onClick={() => decide("approve")}>
        Approve
      </button>
    </footer>
  );
}

function Call(approval: Approval): VNode {
  const {
    reasons,
    agent,
    user_id: user,
    tenant,
    session_id,
    caller,
    created_ms,
    decided_ms,
    trace_id,
    span_id,
  } = approval;
  return (
    <>
      <ul class="reasons">
        {reasons.map((reason) => (
          <li key={reason}>
            <Text of={reason} />
          </li>
        ))}
      </ul>
      <Data value={approval.arguments_text} whole />
      <Facts
        of={{
          User: user ? (
            <a href={withParams("/traces", { user, tenant })}>
              <Text of={user} />
            </a>
          ) : (
            "Not named"
          ),
          Tenant: tenant,
          Agent: agent,
          Session: session_id,
          Asked: decided_ms ? fullTime(created_ms) : <Time ms={created_ms} />,
          Trace: trace_id && <a href={tracePath(trace_id, span_id)}>{trace_id.slice(0, 8)}</a>,
        }}
      />
      <Facts of={{ Caller: caller && CALLERS[caller], Decided: decided_ms && fullTime(decided_ms) }} />
    </>
  );
}

export function HeldCall({ approval }: { approval: Approval }): VNode {
  const { id, tool, status } = approval;
  const { busy, error, run } = useAction("approvals");
  const decide = (verb: string, note: string): Promise<void> =>
    run(() => post(`/api/approvals/${id}/${verb}`, { note: note || undefined }));
  const isPending = status === "pending";
  return (
    <article class={`card approval ${status}`} aria-label={tool} data-row tabIndex={-1}>
      <header class="card-header">
        <h2>
          <Text of={tool} />
        </h2>
        <div class="actions">
          <Status {...approval} />
          {isPending && <Countdown until={approval.expires_ms} />}
        </div>
      </header>
      <div class="card-body">
        <Call {...approval} />
        <Problem message={error} />
      </div>
      <ConversationSoFar approval={approval} />
      {isPending && may("approver") ? (
        <Decision id={id} busy={busy} onDecide={decide} />
      ) : (
        <footer>
          <p role="status">
            {isPending ? "An approver or an admin can decide this." : <Text of={outcomeOf(approval)} />}
          </p>
        </footer>
      )}
    </article>
  );
}
