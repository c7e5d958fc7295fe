import { readdirSync } from "node:fs";
import { join } from "node:path";
import { CACHE, installLocked } from "../../support/install-apps.ts";

export const INSTALL = join(CACHE, "bun-1.5.0-deno-2.9.6-jest-30.5.2");
export const MODULES = join(INSTALL, "node_modules");
export const QUIET = { DO_NOT_TRACK: "1", BUN_ENABLE_CRASH_REPORTING: "0", DENO_NO_UPDATE_CHECK: "1", NO_COLOR: "1" };

export const installRuntimes = () => installLocked(import.meta.dirname, INSTALL);

/** The package of this platform's binary, which an install without scripts leaves where it is. */
const binary = (scope, file) => join(MODULES, scope, readdirSync(join(MODULES, scope)).sort()[0], file);
export const bun = () => [binary("@oven", "bin/bun"), "--no-install"];
export const deno = () => [binary("@deno", "deno"), "run", "-A"];
