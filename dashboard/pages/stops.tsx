import type { VNode } from "preact";
import { describeStop, doubtOf } from "../../collector/stops/describe.ts";
import type { AddedStop, Stop } from "../../collector/stops/types.ts";
import { onSubmit } from "../components/form.ts";
import { Empty, Loaded, PageHeader, Problem } from "../components/page.tsx";
import { CREATED_COLUMN } from "../components/secrets.tsx";
import { type Column, Table } from "../components/table.tsx";
import { Text } from "../components/text.tsx";
import { announce, offerUndo } from "../components/toast.tsx";
import { post, request } from "../data/api.ts";
import { may } from "../data/login.ts";
import { useAction } from "../data/use-action.ts";
import { useQuery } from "../data/use-query.ts";

const KINDS: Stop["kind"][] = ["user", "session", "agent", "tenant"];

const add = ({ kind, subject, tenant, reason }: Pick<Stop, "kind" | "subject" | "tenant" | "reason">) =>
  post<AddedStop>("/api/stops", { tenant: tenant || undefined, reason: reason || undefined, [kind]: subject });

const COLUMNS: Column<Stop>[] = [
  {
    title: "Stopped",
    kind: "main",
    sort: "name",
    value: describeStop,
    cell: (stop) => (
      <>
        <b title={describeStop(stop)}>
          <Text of={describeStop(stop)} />
        </b>
        <small title={stop.reason ?? undefined}>
          <Text of={`By ${stop.stopped_by}${stop.reason ? `: ${stop.reason}` : ""}`} />
        </small>
      </>
    ),
  },
  { ...CREATED_COLUMN, title: "Since" },
];

function NewStop(): VNode {
  const { busy, error, run } = useAction("stops");
  const submit = (event: SubmitEvent): void =>
    onSubmit(({ kind, subject = "", tenant = "", reason = "" }) =>
      run(async () => {
        // A pasted id often has a space after it, and would then stop nobody.
        const added = await add({ kind: kind as Stop["kind"], subject: subject.trim(), tenant: tenant.trim(), reason });
        announce(`Stopped ${describeStop(added)}.${added.has_runs ? "" : ` ${doubtOf(added)}`}`);
        (event.target as HTMLFormElement).reset();
      }),
    )(event);
  return (
    <form class="card card-body" onSubmit={submit}>
      <div class="form-row">
        <label class="field">
          Kind
          <select name="kind">
            {KINDS.map((kind) => (
              <option key={kind}>{kind}</option>
            ))}
          </select>
        </label>
        <label class="field grow">
          Id or name
          <input name="subject" required autocomplete="off" />
        </label>
        <label class="field grow">
          Only in the tenant
          <input name="tenant" autocomplete="off" placeholder="Every tenant" />
        </label>
        <label class="field grow">
          Reason
          <input name="reason" maxLength={1000} autocomplete="off" placeholder="Optional" />
        </label>
        <button type="submit" class="button danger" aria-disabled={busy}>
          Stop
        </button>
      </div>
      <Problem message={error} />
    </form>
  );
}

export function StopsPage(): VNode {
  const { error, run } = useAction("stops");
  const resume = async (stop: Stop): Promise<void> => {
    await request(`/api/stops/${stop.id}`, { method: "DELETE" });
    offerUndo(`Resumed ${describeStop(stop)}.`, () => add(stop), "stops");
  };
  const action: Column<Stop> = {
    title: "Action",
    kind: "number",
    cell: (stop) => (
      <button type="button" class="button small" onClick={() => run(() => resume(stop))}>
        Resume
      </button>
    ),
  };
  return (
    <>
      <PageHeader title="Stops" />
      <p class="muted">
        A stop denies model and tool calls in every mode, in each app whose <code>BELAY_COLLECTOR_URL</code> names this
        collector.
      </p>
      {may("approver") && <NewStop />}
      <Problem message={error} />
      <Loaded query={useQuery<{ stops: Stop[] }>("/api/stops", "stops")}>
        {({ stops }) =>
          stops.length > 0 ? (
            <div class="card">
              <Table
                columns={may("approver") ? [...COLUMNS, action] : COLUMNS}
                rows={stops}
                keyOf={({ id }) => id}
                usual="created"
              />
            </div>
          ) : (
            <Empty icon="stops" title="Nothing is stopped" />
          )
        }
      </Loaded>
    </>
  );
}
