import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ensurePrivateDir, userStateDir } from "../../core/state-dir.ts";

/** Copies an example to the state folder, installs its pinned frameworks there once, and answers with that folder. */
export function installExample(name: string): string {
  const folder = ensurePrivateDir(join(userStateDir(), name));
  cpSync(join(__dirname, "..", "examples", name), folder, { recursive: true });
  const manifest = readFileSync(join(folder, "package.json"), "utf8");
  const stamp = join(folder, "node_modules", ".installed-manifest");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === manifest) return folder;

  const packages = Object.entries(JSON.parse(manifest).dependencies).map((entry) => entry.join("@"));
  console.log(`Installing ${packages.join(", ")} into ${folder}. This needs the network once.`);
  // Under `npm run`, these variables would point the install at the caller's project.
  const env = { ...process.env, npm_config_local_prefix: undefined, npm_config_global: undefined };
  const install = "npm install --prefix . --ignore-scripts --no-audit --no-fund --loglevel=error";
  const { status } = spawnSync(install, { cwd: folder, env, shell: true, stdio: ["ignore", "ignore", "inherit"] });
  if (status !== 0) throw new Error(`could not install the demo's frameworks in ${folder}.`);
  writeFileSync(stamp, manifest);
  return folder;
}
