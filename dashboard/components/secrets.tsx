/** What the pages of keys and of people share. */
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { request } from "../data/api.ts";
import type { Topic } from "../data/live.ts";
import { useAction } from "../data/use-action.ts";
import { Dialog } from "./dialog.tsx";
import { Time } from "./figures.tsx";
import { Problem, Snippet } from "./page.tsx";
import type { Column } from "./table.tsx";

interface DialogProps {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

export function ShownOnce({ secret, children, ...dialog }: DialogProps & { secret: string }): VNode {
  const notice = useRef<HTMLParagraphElement>(null);
  // A dialog opens on its Close button, where a second Enter would lose the secret.
  useLayoutEffect(() => notice.current?.focus(), []);
  return (
    <Dialog {...dialog}>
      <p ref={notice} class="shown-once" tabIndex={-1}>
        The collector keeps only a hash of it, so it cannot be shown again.
      </p>
      <Snippet text={secret} />
      {children}
    </Dialog>
  );
}

export function ConfirmRevoke({
  path,
  topic,
  confirm,
  children,
  ...dialog
}: DialogProps & { path: string; topic: Topic; confirm: string }): VNode {
  const { error, run } = useAction(topic);
  const revoke = (): Promise<void> => run(() => request(path, { method: "DELETE" }).then(dialog.onClose));
  return (
    <Dialog {...dialog}>
      <p>{children} This cannot be undone.</p>
      <Problem message={error} />
      <div class="actions">
        <button type="button" class="button" onClick={dialog.onClose}>
          Cancel
        </button>
        <button type="button" class="button danger" onClick={revoke}>
          {confirm}
        </button>
      </div>
    </Dialog>
  );
}

export const CREATED_COLUMN: Column<{ created_ms: number }> = {
  title: "Created",
  kind: "number minor",
  sort: "created",
  value: ({ created_ms }) => created_ms,
  cell: ({ created_ms }) => <Time ms={created_ms} />,
};

export const LAST_USED_COLUMN: Column<{ last_used_ms: number | null }> = {
  title: "Last used",
  kind: "number",
  sort: "used",
  value: ({ last_used_ms }) => last_used_ms ?? 0,
  cell: ({ last_used_ms }) => (last_used_ms === null ? "Never" : <Time ms={last_used_ms} />),
};

export function revokeColumn<Row extends { revoked_ms: number | null }>(onRevoke: (row: Row) => void): Column<Row> {
  return {
    title: "Action",
    kind: "number",
    cell: (row) =>
      row.revoked_ms === null && (
        <button type="button" class="button small danger" onClick={() => onRevoke(row)}>
          Revoke
        </button>
      ),
  };
}
