import type { Framework } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

export const googleGenai: Framework = {
  name: "google-genai",
  modules: [
    {
      package: "@google/genai",
      file: "dist/node/index",
      since: 1,
      patch: (_, patcher) => load().patchGenai(patcher),
    },
  ],
};
