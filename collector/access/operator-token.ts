import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { envText } from "../../core/settings.ts";
import { ensurePrivateDir, userStateDir } from "../../core/state-dir.ts";

export function tokenFile(): string {
  return join(userStateDir(), "operator-token");
}

/** BELAY_ADMIN_TOKEN, or else a token that is generated once and kept where only this user can read it. */
export function operatorToken(): string {
  const given = envText("BELAY_ADMIN_TOKEN");
  if (given) return given;
  if (!existsSync(tokenFile())) {
    ensurePrivateDir(userStateDir());
    writeFileSync(tokenFile(), randomBytes(24).toString("hex"), { mode: 0o600, flag: "wx" });
  }
  return readFileSync(tokenFile(), "utf8").trim();
}
