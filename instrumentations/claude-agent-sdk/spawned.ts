/** Finds the SDK's process as it is spawned, where no patch reaches the SDK: in a bundle, or under Bun, Deno or Jest. */
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";

interface SpawnOptions {
  args?: string[];
  envPairs?: string[];
  /** Bun gives only this. */
  env?: NodeJS.ProcessEnv;
}

const envOf = ({ env = process.env, envPairs }: SpawnOptions): NodeJS.ProcessEnv =>
  envPairs ? Object.fromEntries(envPairs.map((pair) => pair.split("=", 2))) : env;

type Spawn = (this: ChildProcess, options: SpawnOptions) => unknown;

const PROTOCOL = "--output-format stream-json --verbose --input-format stream-json";
const MARK = "CLAUDE_AGENT_SDK_VERSION";

/** An app may start the process through another program, such as a container's. */
function isOfSdk(options: SpawnOptions): boolean {
  const command = options?.args?.join(" ") ?? "";
  return command.includes(PROTOCOL) && (MARK in envOf(options) || command.includes(MARK));
}

export function hookSpawns(isEnabled: () => boolean): void {
  let isHooked = false;
  const hook = (): void => {
    if (isHooked) return;
    isHooked = true;
    const prototype = process.getBuiltinModule("node:child_process").ChildProcess.prototype as unknown as {
      spawn: Spawn;
    };
    const original = prototype.spawn;
    prototype.spawn = function spawn(options) {
      if (!isOfSdk(options) || !isEnabled()) return original.call(this, options);
      const { gateProcess }: typeof import("./stdio.ts") = require("./stdio.ts");
      return gateProcess(this, options.args ?? [], envOf(options), (args) => original.call(this, { ...options, args }));
    };
  };
  // Node announces a child before it starts, so start-up need not load `node:child_process`.
  if (process.versions.bun ?? process.versions.deno) hook();
  else subscribe("child_process", hook);
}
