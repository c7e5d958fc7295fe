import type { Framework, HookedModule } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

function inBothBuilds(file: string, patch: HookedModule["patch"], traits?: Partial<HookedModule>): HookedModule[] {
  return ["esm", "cjs"].map((build) => ({
    package: "@google/adk",
    file: `dist/${build}/${file}`,
    entry: `dist/${build}/index`,
    since: 1,
    patch,
    ...traits,
  }));
}

export const googleAdk: Framework = {
  name: "google-adk",
  modules: [
    ...inBothBuilds("telemetry/tracing", (exports, patcher) => load().muteOwnSpans(exports, patcher), {
      replacesExports: true,
    }),
    ...inBothBuilds("agents/base_agent", (_, patcher) => load().patchAgents(patcher)),
    ...inBothBuilds("agents/llm_agent", (_, patcher) => load().patchModels(patcher)),
    ...inBothBuilds("agents/context", (_, patcher) => load().patchMemorySearch(patcher)),
    ...inBothBuilds("tools/function_tool", (exports, patcher) => load().patchFunctionTool(exports, patcher)),
    ...inBothBuilds("plugins/plugin_manager", (_, patcher) => load().patchOtherTools(patcher)),
  ],
};
