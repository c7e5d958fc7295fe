import type { Framework, HookedModule } from "../../core/patcher.ts";

const load = (): typeof import("./patch.ts") => require("./patch.ts");

function inCore(file: string, patch: keyof ReturnType<typeof load>): HookedModule {
  return {
    package: "@openai/agents-core",
    file: `dist/${file}`,
    entry: "dist/index",
    since: 0,
    patch: (_, patcher) => load()[patch](patcher),
  };
}

export const openaiAgents: Framework = {
  name: "openai-agents",
  modules: [
    inCore("run", "patchRunner"),
    { ...inCore("tool", "patchFunctionTools"), replacesExports: true },
    { ...inCore("runner/toolExecution", "patchLocalTools"), replacesExports: true },
    { ...inCore("runner/modelRetry", "patchModels"), replacesExports: true },
  ],
};
