import type { Framework } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

export const ax: Framework = {
  name: "ax",
  modules: [
    { package: "@ax-llm/ax", file: "index", since: 23, patch: (exports, patcher) => load().patchAx(exports, patcher) },
  ],
};
