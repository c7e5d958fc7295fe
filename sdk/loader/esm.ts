import { register } from "node:module";
import { pathToFileURL } from "node:url";
import type { HookedModule } from "../../core/patcher.ts";

/** Matches a module's file wherever it is installed, nested copies included. */
export function filePattern({ package: name, file }: HookedModule): RegExp {
  return new RegExp(`/node_modules/${`${name}/${file}`.replaceAll(".", "\\.")}\\.[cm]?js(?:\\?|$)`);
}

/** Routes ES imports of these modules, and of no others, through import-in-the-middle. */
export function interceptImports(modules: readonly HookedModule[]): void {
  const include = [new RegExp(modules.map((module) => filePattern(module).source).join("|"))];
  const hooks: typeof import("import-in-the-middle/register-hooks.mjs") = require("import-in-the-middle/register-hooks.mjs");
  if (hooks.supportsSyncHooks()) hooks.register({ include });
  else register("import-in-the-middle/hook.mjs", pathToFileURL(__filename), { data: { include } });
}
