import type { Framework, HookedModule } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

/** Every remote tool call of `@composio/core` leaves through this client, after the app's modifiers have had their say. */
function resource(file: string, patch: HookedModule["patch"]): HookedModule {
  return { package: "@composio/client", file: `resources/${file}`, since: 0, patch };
}

export const composio: Framework = {
  name: "composio",
  modules: [
    { package: "@composio/core", file: "dist/index", since: 0, patch: (_, patcher) => load().patchLocalTools(patcher) },
    resource("tools", (_, patcher) => load().patchTools(patcher)),
    resource("tool-router/session/session", (_, patcher) => load().patchSessions(patcher)),
  ],
};
