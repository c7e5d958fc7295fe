import type { Framework } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

export const mitm: Framework = {
  name: "mitm-ai",
  modules: [
    { package: "mitm-ai", file: "dist/core/agent", since: 0, patch: (_, patcher) => load().patchMitm(patcher) },
  ],
};
