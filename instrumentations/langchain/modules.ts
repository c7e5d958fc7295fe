import type { Framework, HookedModule } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

function inCore(file: string, patch: HookedModule["patch"]): HookedModule {
  return { package: "@langchain/core", file: `dist/${file}`, since: 0, patch };
}

export const langchain: Framework = {
  name: "langchain",
  modules: [
    inCore("language_models/chat_models", (exports, patcher) => load().patchChatModels(exports, patcher)),
    inCore("tools/index", (exports, patcher) => load().patchTools(exports, patcher)),
    inCore("retrievers/index", (_, patcher) => load().patchRetrievers(patcher)),
    {
      package: "@langchain/langgraph",
      file: "dist/pregel/index",
      since: 0,
      patch: (_, patcher) => load().patchGraphs(patcher),
    },
  ],
};
