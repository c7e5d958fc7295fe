import type { Framework, HookedModule } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

function core(name: string, patch: HookedModule["patch"]): HookedModule {
  return { package: "@llamaindex/core", file: `${name}/dist/index`, since: 0, patch };
}

export const llamaindex: Framework = {
  name: "llamaindex",
  modules: [
    core("global", (_, patcher) => load().patchAnnouncements(patcher)),
    { ...core("tools", (exports, patcher) => load().patchFunctionTool(exports, patcher)), replacesExports: true },
    { ...core("llms", (_, patcher) => load().patchModels(patcher)), replacesExports: true },
    core("agent", (_, patcher) => load().patchAgentRunner(patcher)),
    core("retriever", (_, patcher) => load().patchRetriever(patcher)),
    {
      package: "@llamaindex/workflow",
      file: "dist/index",
      since: 1,
      patch: (exports, patcher) => load().patchWorkflow(exports, patcher),
    },
  ],
};
