import type { Framework, HookedModule } from "../../core/patcher.ts";
import { runtime } from "../../core/runtime.ts";
import { FRAMEWORKS } from "../../instrumentations/catalog.ts";
import { claudeAgentSdk } from "../../instrumentations/claude-agent-sdk/modules.ts";
import { hookSpawns } from "../../instrumentations/claude-agent-sdk/spawned.ts";
import { hookHttp, http } from "../../instrumentations/http/index.ts";
import { interceptImports } from "./import-hooks.ts";
import { hookModules } from "./module-hooks.ts";
import { isInstalled, isNode } from "./other-runtimes.ts";

interface HookOptions {
  /** Modules that are hooked too, but guard nothing. */
  readonly others?: readonly HookedModule[];
  /** A framework's patches step aside while this answers false. */
  readonly isEnabled?: (framework: Framework) => boolean;
}

let hooked = false;

/** Hooks every framework and HTTP client, once a process. Of the preload and `instrumentations()`, the first decides. */
export function hookFrameworks({ others: given = [], isEnabled }: HookOptions): void {
  if (hooked) return;
  hooked = true;
  const modules = FRAMEWORKS.flatMap((framework) => framework.modules);
  const others = [...given, ...FRAMEWORKS.flatMap((framework) => framework.others ?? [])];
  const clients = hookHttp(runtime, () => isEnabled?.(http) ?? true);
  hookSpawns(() => isEnabled?.(claudeAgentSdk) ?? true);
  // Bun has no module hooks, and Deno's break `require` of JSON and addons. Every client is judged on the wire there.
  if (!isNode()) return;
  hookModules([...modules, ...others, ...clients], (module) => {
    const framework = FRAMEWORKS.find((each) => each.modules.includes(module) || each.others?.includes(module));
    return isEnabled && framework ? () => isEnabled(framework) : () => true;
  });
  // Inlined in a bundle, Belay has no files of its own to give the import hooks.
  if (isInstalled()) interceptImports(modules, others);
}
