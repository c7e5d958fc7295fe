/** Folders in which the frameworks that the tests install can be loaded. */
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";

const ROOT = join(import.meta.dirname, "..", "..");
const SUPPORT = join(ROOT, "test", "support");

// Node 20 cannot import TypeScript.
const [{ text }] = buildSync({
  entryPoints: [join(SUPPORT, "install-apps.ts")],
  define: { "import.meta.dirname": JSON.stringify(SUPPORT) },
  write: false,
}).outputFiles;
const { installedApp, installLocked } = await import(`data:text/javascript,${encodeURIComponent(text)}`);

export const CLI = join(ROOT, "dist", "cli.js");

const outer = mkdtempSync(join(tmpdir(), "belay-bench-"));
process.on("exit", () => rmSync(outer, { recursive: true, force: true }));
mkdirSync(join(outer, "node_modules"));
symlinkSync(ROOT, join(outer, "node_modules", "belay-otel"));

/** It holds `files`, resolves `belay-otel` and the packages of `test/apps/<packages>`, and goes with the process. */
export function appFolder(packages, files = {}) {
  const folder = mkdtempSync(join(outer, "app-"));
  installLocked(join(ROOT, "test", "apps", packages), installedApp(packages));
  symlinkSync(join(installedApp(packages), "node_modules"), join(folder, "node_modules"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}
