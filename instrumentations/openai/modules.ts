import type { Framework, HookedModule } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

function resource(file: string, patch: HookedModule["patch"]): HookedModule {
  return { package: "openai", file: `resources/${file}`, since: 5, patch };
}

export const openai: Framework = {
  name: "openai",
  modules: [
    resource("chat/completions/completions", (_, patcher) => load().patchChat(patcher)),
    resource("responses/responses", (_, patcher) => load().patchResponses(patcher)),
    resource("embeddings", (_, patcher) => load().patchEmbeddings(patcher)),
  ],
};
