import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { CreatedKey, IngestKey } from "../../collector/api-types.ts";
import { Badge } from "../components/badges.tsx";
import { OperatorCommand } from "../components/command.tsx";
import { onSubmit } from "../components/form.ts";
import { Empty, Loaded, PageHeader, Problem } from "../components/page.tsx";
import { ConfirmRevoke, CREATED_COLUMN, LAST_USED_COLUMN, revokeColumn, ShownOnce } from "../components/secrets.tsx";
import { type Column, Table } from "../components/table.tsx";
import { Text } from "../components/text.tsx";
import { post } from "../data/api.ts";
import { useAction } from "../data/use-action.ts";
import { useQuery } from "../data/use-query.ts";
import { count, fullTime } from "../format.ts";

const optionalNumber = (text: string | undefined): number | undefined => (text ? Number(text) : undefined);

function statusOf({ revoked_ms, expires_ms }: IngestKey): string {
  if (revoked_ms !== null) return "revoked";
  return expires_ms !== null && expires_ms <= Date.now() ? "expired" : "active";
}

const COLUMNS: Column<IngestKey>[] = [
  {
    title: "Key",
    kind: "main",
    sort: "name",
    value: ({ name }) => name,
    cell: ({ name, prefix }) => (
      <>
        <b>
          <Text of={name} />
        </b>
        <small>{prefix}…</small>
      </>
    ),
  },
  {
    title: "Status",
    sort: "status",
    value: statusOf,
    cell: (key) => <Badge tone={statusOf(key) === "active" ? "good" : "neutral"}>{statusOf(key)}</Badge>,
  },
  { title: "Spans a minute", kind: "number minor", cell: ({ spans_per_minute }) => count(spans_per_minute) },
  CREATED_COLUMN,
  {
    title: "Expires",
    kind: "number minor",
    sort: "expires",
    value: ({ expires_ms }) => expires_ms ?? Number.MAX_VALUE,
    cell: ({ expires_ms }) => (expires_ms === null ? "Never" : fullTime(expires_ms)),
  },
  LAST_USED_COLUMN,
];

function NewKey(): VNode {
  const [created, setCreated] = useState<CreatedKey | undefined>(undefined);
  const { busy, error, run } = useAction("keys");
  const create = onSubmit(({ name, days, rate }) =>
    run(() =>
      post<CreatedKey>("/api/keys", {
        name,
        expires_in_days: optionalNumber(days),
        spans_per_minute: optionalNumber(rate),
      }).then(setCreated),
    ),
  );
  return (
    <>
      <form key={created?.id} class="card card-body" onSubmit={create}>
        <div class="form-row">
          <label class="field grow">
            Name
            <input
              name="name"
              required
              maxLength={100}
              autocomplete="off"
              placeholder="What will use it, such as billing-production"
            />
          </label>
          <label class="field">
            Expires in days
            <input name="days" type="number" min="1" max="3650" placeholder="Never" />
          </label>
          <label class="field">
            Spans a minute
            <input name="rate" type="number" min="1" placeholder="Default" />
          </label>
          <button type="submit" class="button primary" aria-disabled={busy}>
            Create key
          </button>
        </div>
        <Problem message={error} />
      </form>
      {created && (
        <ShownOnce title="Copy the key now" secret={created.key} onClose={() => setCreated(undefined)}>
          <p>
            Give it to the agent as <code>BELAY_INGEST_KEY</code>, with{" "}
            <code>BELAY_COLLECTOR_URL={location.origin}</code>.
          </p>
        </ShownOnce>
      )}
    </>
  );
}

export function KeysPage(): VNode {
  const [revoking, setRevoking] = useState<IngestKey | undefined>(undefined);
  return (
    <>
      <PageHeader title="Keys" />
      <p class="muted">
        An ingest key lets an agent send spans and ask for approvals. It cannot read traces or decide a call.
      </p>
      <NewKey />
      <Loaded query={useQuery<{ keys: IngestKey[] }>("/api/keys", "keys")}>
        {({ keys }) =>
          keys.length > 0 ? (
            <div class="card credentials">
              <Table
                columns={[...COLUMNS, revokeColumn<IngestKey>(setRevoking)]}
                usual="created"
                rows={keys}
                keyOf={({ id }) => id}
              />
            </div>
          ) : (
            <Empty icon="keys" title="No keys yet">
              <p>An agent on another machine needs one. Create it above, or in a terminal.</p>
              <OperatorCommand command="keys create production" />
            </Empty>
          )
        }
      </Loaded>
      {revoking && (
        <ConfirmRevoke
          title={`Revoke ${revoking.name}?`}
          confirm="Revoke key"
          path={`/api/keys/${revoking.id}`}
          topic="keys"
          onClose={() => setRevoking(undefined)}
        >
          Agents that use this key will no longer be able to send spans or ask for approvals.
        </ConfirmRevoke>
      )}
    </>
  );
}
