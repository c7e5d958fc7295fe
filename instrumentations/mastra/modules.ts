import type { Framework, HookedModule } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

/** The classes live in chunks whose names change with each release, so they are reached through the entry points. */
function entry(name: string, patch: HookedModule["patch"]): HookedModule {
  return { package: "@mastra/core", file: `dist/${name}/index`, since: 1, patch };
}

export const mastra: Framework = {
  name: "mastra",
  modules: [
    entry("agent", (_, patcher) => load().patchAgent(patcher)),
    { ...entry("tools", (_, patcher) => load().patchTools(patcher)), replacesExports: true },
    entry("llm", (exports, patcher) => load().patchRouter(exports, patcher)),
    { ...entry("vector", (_, patcher) => load().patchVectors(patcher)), replacesExports: true },
    { package: "@mastra/otel-bridge", file: "dist/index", since: 1, patch: (_, patcher) => load().muteBridge(patcher) },
  ],
};
