import type { VNode } from "preact";
import { download } from "../data/api.ts";
import { useAction } from "../data/use-action.ts";
import { Icon } from "./icon.tsx";
import { Problem } from "./page.tsx";

export function DownloadButton({ path, name, label }: { path: string; name: string; label: string }): VNode {
  const { busy, error, run } = useAction();
  return (
    <>
      <Problem message={error && `Nothing was saved. ${error}`} />
      <button type="button" class="button" aria-disabled={busy} onClick={() => run(() => download(path, name))}>
        <Icon name="download" />
        {label}
      </button>
    </>
  );
}
