import { build } from "esbuild";

await build({
  entryPoints: ["agent.js"],
  outfile: "out/agent.mjs",
  bundle: true,
  format: "esm",
  platform: "node",
  // Belay hooks these as Node loads them, so they must stay files of their own.
  external: ["ai", "openai", "belay-otel"],
});
