import { endOpenOperations } from "../core/pipeline/unfinished.ts";
import { runtime } from "../core/runtime.ts";
import type { Exporters } from "../exporter/index.ts";
import { appGlobals } from "./tracing/app-globals.ts";

interface Flushable {
  getDelegate?(): Flushable;
  forceFlush?(): Promise<void>;
}

export async function flushAll(exporters: Exporters): Promise<void> {
  const registered = appGlobals()?.trace as Flushable | undefined;
  const flushables: (Flushable | undefined)[] = [
    ...exporters.all,
    ...runtime.enforcement.guards,
    registered?.getDelegate?.() ?? registered,
  ];
  await Promise.allSettled(flushables.map(async (each) => each?.forceFlush?.()));
}

export function flushOnExit(exporters: Exporters): void {
  process.on("beforeExit", () => {
    endOpenOperations("abandoned");
    for (const exporter of exporters.all) void exporter.forceFlush();
  });
  process.on("exit", () => {
    for (const guard of runtime.enforcement.guards) guard.shutdown().catch(() => {});
  });
}
