import type { Framework } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

export const ai: Framework = {
  name: "ai",
  modules: [
    {
      package: "ai",
      file: "dist/index",
      since: 5,
      replacesExports: true,
      patch: (exports, patcher) => load().patchAi(exports, patcher),
    },
  ],
};
