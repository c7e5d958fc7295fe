import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export interface Launch {
  /** Why the app, as this folder starts it, would be unguarded. */
  readonly problem?: string;
  /** Why no patch reaches the app's frameworks, if that may be so. */
  readonly note?: string;
}

export const PRELOAD = "belay-otel/register";
const BUN_FILES = ["bun.lock", "bun.lockb", "bunfig.toml"];
const RUNS_FILE = /(?:^|\s)(bun|deno)\s[^&|;]*?([^\s&|;]+\.[cm]?[jt]sx?)\b/;
const IMPORTS_PRELOAD = /^import\s+["'](?:npm:)?belay-otel\/register["']/m;

function readIn(folder: string, name: string): string {
  return existsSync(join(folder, name)) ? new TextDecoder().decode(readFileSync(join(folder, name))) : "";
}

const manifestIn = (folder: string) => JSON.parse(readIn(folder, "package.json") || "{}");

/** Whether Bun may run the app. A project that only installs with Bun has a `start` script for another program. */
export function runsOnBun(folder: string): boolean {
  const { scripts, packageManager = "" } = manifestIn(folder);
  if (scripts?.start) return RUNS_FILE.exec(scripts.start)?.[1] === "bun" || /\s--bun\b/.test(scripts.start);
  return packageManager.startsWith("bun@") || BUN_FILES.some((name) => existsSync(join(folder, name)));
}

/** The part of a `bunfig.toml` that counts for `bun run`. A `preload` under `[test]` does not. */
export const topLevelOf = (toml: string): string => toml.split(/^\s*\[[\w."]+\]/m)[0] as string;

export function bunfigPreloads(folder: string): boolean {
  return topLevelOf(readIn(folder, "bunfig.toml")).replace(/#.*/g, "").includes(PRELOAD);
}

/** What the app's files show of how it is run. The probes themselves run on Node, with no bundler. */
export function checkLaunch(folder: string): Launch {
  const { scripts, dependencies } = manifestIn(folder);
  const denoTask = /"start"\s*:\s*"(.*)"/.exec(readIn(folder, "deno.json") + readIn(folder, "deno.jsonc"))?.[1];
  const start: string = scripts?.start ?? denoTask ?? "";
  const [, program, entry] = RUNS_FILE.exec(start) ?? [];
  const name = program ?? (runsOnBun(folder) ? "bun" : undefined);
  if (!name) {
    const note =
      "Next.js bundles each framework that is not in serverExternalPackages, and it is then only judged on the wire.";
    return dependencies?.next ? { note } : {};
  }
  const note = `Under ${name}, each framework is only judged on the wire.`;
  if (entry && IMPORTS_PRELOAD.test(readIn(folder, entry))) return { note };
  if (/\bdeno\s+serve\b/.test(start))
    return { problem: `deno serve ignores --preload. Make import "npm:${PRELOAD}" the first line of ${entry}.` };
  const flags = start.replace(/NODE_OPTIONS=(?:(["']).*?\1|\S+)/, "");
  if (flags.includes(PRELOAD) || /\bbelay run\b/.test(flags)) return { note };
  if (name === "bun" && (bunfigPreloads(folder) || process.env.BUN_OPTIONS?.includes(PRELOAD))) return { note };
  const fix =
    name === "bun" ? `Put preload = ["${PRELOAD}"] at the top of bunfig.toml` : `Add --preload npm:${PRELOAD}`;
  return { problem: `this app runs on ${name}, which ignores --import in NODE_OPTIONS. ${fix}.` };
}
