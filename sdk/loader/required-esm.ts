import fs from "node:fs";
import type { HookedModule } from "../../core/patcher.ts";
import { filePattern, packageFolder, packagePattern } from "./patterns.ts";
import { reportUnguarded } from "./seams.ts";

/**
 * Where Node has only asynchronous hooks, the imports of an ES module that was loaded by `require` skip them. Node
 * reads those files on this thread, by URL, and every hooked import on another. That read is the only sign of it.
 */
export function detectRequiredEsm(modules: readonly HookedModule[]): void {
  const files = filePattern(modules);
  const packages = packagePattern(modules);
  const { openSync } = fs;
  fs.openSync = function watched(path, ...rest) {
    const name = path instanceof URL && files.test(path.href) ? packages.exec(path.href)?.[1] : undefined;
    if (name) {
      const problem = `an ES module loaded by require() imports it, which Node ${process.versions.node} hides from hooks`;
      const fix = "Load that module with import(), use Node 24.11 or later";
      reportUnguarded(name, packageFolder(name, String(path)), problem, fix);
    }
    return openSync(path, ...rest);
  };
}
