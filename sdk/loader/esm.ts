import { register } from "node:module";
import { pathToFileURL } from "node:url";
import type { HookedModule } from "../../core/patcher.ts";
import { runtime } from "../../core/runtime.ts";
import type { HooksData } from "./hooks-thread.ts";
import { filePattern } from "./patterns.ts";
import { detectRequiredEsm } from "./required-esm.ts";
import { packageWatcher, watchRequires } from "./watch-packages.ts";

function withoutPatches(modules: readonly HookedModule[]): HookedModule[] {
  return modules.map(({ patch: _, ...description }) => description as HookedModule);
}

/**
 * Routes ES imports of these modules, and of no others, through import-in-the-middle, and reports a framework that
 * loads where no hook can reach it. `others` are hooked too, but guard nothing.
 */
export function interceptImports(frameworks: readonly HookedModule[], others: readonly HookedModule[] = []): void {
  const hooked = [...frameworks, ...others];
  const loading = packageWatcher(frameworks);
  watchRequires(frameworks, loading);
  const { supportsSyncHooks } = require("import-in-the-middle/supports-sync-hooks.mjs") as {
    supportsSyncHooks(): boolean;
  };
  if (supportsSyncHooks()) {
    const files = filePattern(hooked);
    const hooks: typeof import("import-in-the-middle/register-hooks.mjs") = require("import-in-the-middle/register-hooks.mjs");
    const shouldInclude = (url: string): boolean => {
      loading(url);
      return files.test(url);
    };
    // The option is documented, but missing from the package's types.
    hooks.register({ shouldInclude } as object);
    return;
  }
  const data: HooksData = {
    hooked: withoutPatches(hooked),
    frameworks: withoutPatches(frameworks),
    mode: runtime.enforcement.mode,
  };
  register("./hooks-thread.js", pathToFileURL(__filename), { data });
  detectRequiredEsm(frameworks);
}
