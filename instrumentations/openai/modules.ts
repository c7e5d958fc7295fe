import type { Framework, HookedModule } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

function inClient(file: string, patch: HookedModule["patch"]): HookedModule {
  return { package: "openai", file, since: 5, patch };
}

export const openai: Framework = {
  name: "openai",
  modules: [
    inClient("resources/chat/completions/completions", (_, patcher) => load().patchChat(patcher)),
    inClient("resources/responses/responses", (_, patcher) => load().patchResponses(patcher)),
    inClient("resources/embeddings", (_, patcher) => load().patchEmbeddings(patcher)),
    inClient("lib/AbstractChatCompletionRunner", (_, patcher) => load().patchRunner(patcher)),
  ],
  // A socket that these do not reach is refused on the wire.
  others: ["resources/responses/ws", "resources/beta/responses/ws"].map((file) =>
    inClient(file, (exports, patcher) => load().patchSocket(exports, patcher)),
  ),
};
