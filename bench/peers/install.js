import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const FOLDER = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "belay-otel-bench", "peers");

function install(name, target) {
  cpSync(join(import.meta.dirname, name), target, { recursive: true });
  const lock = readFileSync(join(target, "package-lock.json"), "utf8");
  const stamp = join(target, "node_modules", ".installed-lock");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === lock) return;
  console.error(`Installing ${name} in ${target}`);
  const flags = ["--prefix", target, "--ignore-scripts", "--legacy-peer-deps", "--loglevel=error"];
  execFileSync("npm", ["ci", ...flags], { cwd: target, stdio: ["ignore", "ignore", "inherit"] });
  writeFileSync(stamp, lock);
}

/** Installs the app outside the package, and each peer in a folder of its own inside it. */
export function installPeers(peers) {
  install("app", FOLDER);
  for (const peer of peers) install(peer, join(FOLDER, peer));
  return FOLDER;
}
