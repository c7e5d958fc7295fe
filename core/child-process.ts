import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { errorMessage, warn } from "./log.ts";

const EXIT_NOT_FOUND = 127;
const EXIT_SIGNAL_BASE = 128;
const OPERATOR_SECRETS = /^BELAY_(?:ADMIN_TOKEN|OPERATOR_TOKEN|DB|WEBHOOK_SECRET|OIDC_CLIENT_SECRET)$/;

/** The environment for an app or a server. With the operator's token or store, it could approve its own calls. */
export function envWithoutOperatorSecrets(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !OPERATOR_SECRETS.test(name)));
}

/** The code that a shell would give for the child, once it has exited or its output has closed too. */
export async function shellExitCode(child: ChildProcess, command: string, until: "exit" | "close"): Promise<number> {
  try {
    const [code, signal] = (await once(child, until)) as [number | null, NodeJS.Signals];
    return code ?? EXIT_SIGNAL_BASE + constants.signals[signal];
  } catch (error) {
    const fix = /\.[cm]?[jt]s$/.test(command) ? '. Put "node" before a script.' : "";
    warn(`cannot run ${command}: ${errorMessage(error)}${fix}`);
    return EXIT_NOT_FOUND;
  }
}
