/** The root of the bundle that an app loads. Each public entry point calls one of these, and runs no other's code. */
import { exitMisconfigured } from "../core/log.ts";
import { start } from "./start.ts";

const LIBRARY_AS_PRELOAD = /(?:^| )(?:--import|--require|-r)[ =]belay-otel /;

export function register(): void {
  (require("./register.ts") as typeof import("./register.ts")).register();
}

export function library(): typeof import("./index.ts") {
  if (LIBRARY_AS_PRELOAD.test(`${process.execArgv.join(" ")} ${process.env.NODE_OPTIONS} `)) {
    exitMisconfigured('preloading "belay-otel" hooks no framework. Write --import belay-otel/register.');
  }
  start();
  return require("./index.ts");
}

export function instrumentations(): typeof import("./instrumentations.ts") {
  return require("./instrumentations.ts");
}

/** The child process of `belay doctor`. */
export async function probe(appFolder: string): Promise<void> {
  register();
  const { probeFrameworks }: typeof import("./doctor.ts") = require("./doctor.ts");
  process.send?.(await probeFrameworks(appFolder));
}
