import type { Framework, HookedModule } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

function inSdk(file: string, patch: keyof ReturnType<typeof load>, traits?: Partial<HookedModule>): HookedModule {
  return {
    package: "@anthropic-ai/sdk",
    file,
    entry: "index",
    since: 0,
    ...traits,
    patch: (exports, patcher) => load()[patch](patcher, exports),
  };
}

export const anthropic: Framework = {
  name: "anthropic",
  modules: [
    inSdk("resources/messages/messages", "patchMessages"),
    inSdk("resources/beta/messages/messages", "patchMessages"),
    inSdk("core/streaming", "patchStreams"),
    inSdk("internal/tracing", "patchOwnTracing", { optional: true, replacesExports: true }),
    inSdk("lib/tools/BetaToolRunner", "patchToolRunner", { optional: true }),
    inSdk("lib/tools/BetaRunnableTool", "patchRunnableTool", { optional: true, replacesExports: true }),
    inSdk("lib/internal/toolsets/run", "patchToolsets", { optional: true, replacesExports: true }),
  ],
};
