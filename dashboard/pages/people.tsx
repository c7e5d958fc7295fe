import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ROLES } from "../../collector/access/roles.ts";
import type { CreatedOperator, Operator } from "../../collector/access/types.ts";
import { Badge } from "../components/badges.tsx";
import { OperatorCommand } from "../components/command.tsx";
import { onSubmit } from "../components/form.ts";
import { Empty, Loaded, PageHeader, Problem } from "../components/page.tsx";
import { ConfirmRevoke, CREATED_COLUMN, LAST_USED_COLUMN, revokeColumn, ShownOnce } from "../components/secrets.tsx";
import { type Column, Table } from "../components/table.tsx";
import { Text } from "../components/text.tsx";
import { post } from "../data/api.ts";
import { login } from "../data/login.ts";
import { useAction } from "../data/use-action.ts";
import { useQuery } from "../data/use-query.ts";

function wayIn({ from_groups, email, subject }: Operator): string {
  if (from_groups) return "Through a group at the provider";
  return email || subject ? `Token, or signs in as ${email ?? subject}` : "Token";
}

const COLUMNS: Column<Operator>[] = [
  {
    title: "Name",
    kind: "main",
    sort: "name",
    value: ({ name }) => name,
    cell: (operator) => (
      <>
        <b title={operator.name}>
          <Text of={operator.name} />
        </b>
        <small>
          <Text of={wayIn(operator)} />
        </small>
      </>
    ),
  },
  {
    title: "Role",
    sort: "role",
    value: ({ role, revoked_ms }) => (revoked_ms === null ? ROLES.indexOf(role) : -1),
    cell: ({ role, revoked_ms }) => (revoked_ms === null ? <Badge tone="info">{role}</Badge> : <Badge>revoked</Badge>),
  },
  CREATED_COLUMN,
  LAST_USED_COLUMN,
];

function NewOperator(): VNode {
  const [created, setCreated] = useState<CreatedOperator | undefined>(undefined);
  const { busy, error, run } = useAction("operators");
  const provider = login.value?.provider;
  const create = onSubmit(({ name, role, email }) =>
    run(() => post<CreatedOperator>("/api/operators", { name, role, email: email || undefined }).then(setCreated)),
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
              placeholder="As the audit log will show it"
            />
          </label>
          {provider && (
            <label class="field grow">
              Email at {provider}
              <input name="email" type="email" autocomplete="off" placeholder="Lets them sign in there (optional)" />
            </label>
          )}
          <label class="field">
            Role
            <select name="role">
              {ROLES.map((role) => (
                <option key={role}>{role}</option>
              ))}
            </select>
          </label>
          <button type="submit" class="button primary" aria-disabled={busy}>
            Add operator
          </button>
        </div>
        <Problem message={error} />
      </form>
      {created && (
        <ShownOnce title="Copy the token now" secret={created.token} onClose={() => setCreated(undefined)}>
          <p>
            It logs <Text of={created.name} /> in here, and works as <code>BELAY_OPERATOR_TOKEN</code> in a terminal.
            {created.email && ` They do not need it to sign in at ${provider}.`}
          </p>
        </ShownOnce>
      )}
    </>
  );
}

export function PeoplePage(): VNode {
  const [revoking, setRevoking] = useState<Operator | undefined>(undefined);
  return (
    <>
      <PageHeader title="People" />
      <p class="muted">
        A viewer reads everything that agents recorded. An approver also decides held calls and resolves findings. An
        admin also erases data and manages rules, keys and people. Whoever has the operator token is an admin too.
      </p>
      <NewOperator />
      <Loaded query={useQuery<{ operators: Operator[] }>("/api/operators", "operators")}>
        {({ operators }) =>
          operators.length > 0 ? (
            <div class="card credentials">
              <Table
                columns={[...COLUMNS, revokeColumn<Operator>(setRevoking)]}
                rows={operators}
                keyOf={({ id }) => id}
                usual="created"
              />
            </div>
          ) : (
            <Empty icon="people" title="No named operators yet">
              <p>Give each person a token of their own, so that the audit log can say who did what.</p>
              <OperatorCommand command="operators create dana --role approver" />
            </Empty>
          )
        }
      </Loaded>
      {revoking && (
        <ConfirmRevoke
          title={`Revoke ${revoking.name}?`}
          confirm="Revoke operator"
          path={`/api/operators/${revoking.id}`}
          topic="operators"
          onClose={() => setRevoking(undefined)}
        >
          {revoking.id === login.value?.operator?.id ? "Your own" : "Their"} token and logins will stop at once.
        </ConfirmRevoke>
      )}
    </>
  );
}
