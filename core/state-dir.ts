import { createHash } from "node:crypto";
import { mkdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { envText } from "./settings.ts";

function platformStateDir(): string {
  if (process.platform === "win32") return envText("LOCALAPPDATA") ?? join(homedir(), "AppData", "Local");
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  return envText("XDG_STATE_HOME") ?? join(homedir(), ".local", "state");
}

/** State that belongs to the user and not to one app: the collector's store and token, the demo. */
export function userStateDir(): string {
  return resolve(envText("BELAY_STATE_DIR") ?? join(platformStateDir(), "belay"));
}

/** State of the app that lives in `appFolder`: its spool and its embedded ledger. */
export function appStateDir(appFolder: string): string {
  if (envText("BELAY_STATE_DIR")) return userStateDir();
  const folder = realpathSync(appFolder);
  const digest = createHash("sha256").update(folder).digest("hex").slice(0, 12);
  return join(userStateDir(), "apps", `${basename(folder)}-${digest}`);
}

export function ensurePrivateDir(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}
