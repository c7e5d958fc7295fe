/** The buttons that stop or erase whoever a page is about. */
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Erased } from "../../collector/erasure/types.ts";
import { describeStop } from "../../collector/stops/describe.ts";
import type { Stop } from "../../collector/stops/types.ts";
import { post, request } from "../data/api.ts";
import { may } from "../data/login.ts";
import { useAction } from "../data/use-action.ts";
import { plural } from "../format.ts";
import { navigate, withParams } from "../router.ts";
import { Dialog } from "./dialog.tsx";
import { onSubmit } from "./form.ts";
import { Problem } from "./page.tsx";
import { Text } from "./text.tsx";
import { announce, offerUndo } from "./toast.tsx";

type Kind = Stop["kind"] | "trace";
type Ids = Partial<Record<Kind, string | null>>;

interface Choice {
  readonly kind: Kind;
  readonly id: string;
  readonly tenant?: string;
}

/** A user's or a session's id means something only within its tenant. */
const hasTenant = (kind: Kind): boolean => kind === "user" || kind === "session";

function choicesOf(ids: Ids, kinds: Kind[]): Choice[] {
  return kinds.flatMap((kind) => {
    const id = ids[kind];
    return id ? { kind, id, tenant: hasTenant(kind) ? (ids.tenant ?? undefined) : undefined } : [];
  });
}

function labelOf({ kind, id, tenant }: Choice): string {
  return `The ${kind} ${id}${tenant ? `, in the tenant ${tenant}` : hasTenant(kind) ? ", in every tenant" : ""}`;
}

interface ActionProps {
  verb: string;
  choices: Choice[];
  act(choice: Choice): Promise<void>;
  children: ComponentChildren;
}

function Confirmed({ verb, choices, act, children }: ActionProps): VNode {
  const [isOpen, setOpen] = useState(false);
  const { busy, error, run } = useAction("stops", "approvals");
  const close = (): void => setOpen(false);
  const submit = onSubmit(({ choice }) => run(() => act(choices[Number(choice)] as Choice).then(close)));
  return (
    <>
      <button type="button" class="button danger" onClick={() => setOpen(true)}>
        {verb}…
      </button>
      {isOpen && (
        <Dialog title={`${verb} what?`} onClose={close}>
          <form class="choices" onSubmit={submit}>
            {choices.map((choice, at) => (
              <label key={choice.kind}>
                <input type="radio" name="choice" value={at} defaultChecked={at === 0} />
                <span class="wrapped">
                  <Text of={labelOf(choice)} />
                </span>
              </label>
            ))}
            <p class="muted">{children}</p>
            <Problem message={error} />
            <div class="actions">
              <button type="button" class="button" onClick={close}>
                Cancel
              </button>
              <button type="submit" class="button danger" aria-disabled={busy}>
                {verb}
              </button>
            </div>
          </form>
        </Dialog>
      )}
    </>
  );
}

async function stop({ kind, id, tenant }: Choice): Promise<void> {
  const added = await post<Stop>("/api/stops", { tenant, [kind]: id });
  offerUndo(`Stopped ${describeStop(added)}.`, () => request(`/api/stops/${added.id}`, { method: "DELETE" }), "stops");
}

async function erase({ kind, id, tenant }: Choice): Promise<void> {
  const path = withParams(`/api/${kind}s/${encodeURIComponent(id)}`, { tenant });
  const { traces, approvals } = await request<Erased>(path, { method: "DELETE" });
  navigate("/traces");
  announce(`Erased ${plural(traces, "trace")} and ${plural(approvals, "approval")} from the collector.`);
}

export function SubjectActions(ids: Ids): VNode {
  return (
    <>
      {may("approver") && (
        <Confirmed verb="Stop" choices={choicesOf(ids, ["session", "user", "agent", "tenant"])} act={stop}>
          Its model and tool calls are denied on every replica, until it is resumed on the Stops page.
        </Confirmed>
      )}
      {may("admin") && (
        <Confirmed verb="Erase" choices={choicesOf(ids, ["trace", "session", "user", "tenant"])} act={erase}>
          Its traces, findings, approvals and feedback leave the collector. This cannot be undone. For an app's own
          ledger and memory, run <code>belay erase</code> in the app's folder.
        </Confirmed>
      )}
    </>
  );
}
