import { readFileSync } from "node:fs";
import { join } from "node:path";
import { errorMessage, exitMisconfigured, warnOnce } from "../../core/log.ts";
import { type Exports, type HookedModule, Patcher } from "../../core/patcher.ts";
import { runtime } from "../../core/runtime.ts";

function versionAt(packageFolder: string): string {
  return JSON.parse(readFileSync(join(packageFolder, "package.json"), "utf8")).version;
}

/** Patches one loaded module, and answers with the exports to replace. A guard that cannot attach is never silent. */
export function attach(
  module: HookedModule,
  exports: Exports,
  packageFolder: string,
  isEnabled: () => boolean,
): Exports {
  const patcher = new Patcher(exports, isEnabled);
  const version = versionAt(packageFolder);
  try {
    if (Number.parseInt(version, 10) < module.since)
      throw new Error(`versions before ${module.since} are not supported`);
    module.patch(exports, patcher);
  } catch (error) {
    const problem = `cannot trace or guard ${module.package} ${version}: ${errorMessage(error)}.`;
    if (runtime.enforcement.mode === "block") {
      exitMisconfigured(`${problem} Install a supported version, or set BELAY_MODE=warn to run unguarded.`);
    }
    warnOnce(problem);
  }
  return patcher.replacements;
}
