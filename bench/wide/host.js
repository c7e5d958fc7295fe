/** Makes this process an app under the built package, with a scripted model and a state folder of its own. */
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { installPeers } from "../peers/install.js";

export async function startHost(env) {
  const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
  for (const name of Object.keys(process.env)) if (/^(OTEL|BELAY|MIMORI)_/.test(name)) delete process.env[name];
  Object.assign(process.env, {
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
    BELAY_STATE_DIR: folder,
    ...env,
  });
  process.chdir(folder);
  await import("../../dist/register.js");
  const belay = await import("../../dist/index.js");
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const { OpenAI } = createRequire(join(installPeers([]), "main.mjs"))("openai");
  return { belay, chat: new OpenAI({ apiKey: "unused", baseURL: "http://127.0.0.1/v1" }).chat.completions };
}
