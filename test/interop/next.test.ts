import { cpSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test, vi } from "vitest";
import { CACHE, installLocked, ROOT } from "../support/install-apps.ts";
import { startModel } from "../support/model.ts";
import { start } from "../support/process.ts";
import { startSink } from "../support/sink.ts";

test("the Next.js example is traced and guarded under next start", { timeout: 600_000 }, async () => {
  // Next.js refuses a node_modules that links out of the project, so the example goes to the install.
  const cwd = join(CACHE, "next-16.5.3");
  installLocked(join(import.meta.dirname, "next"), cwd);
  cpSync(join(ROOT, "examples", "next"), cwd, { recursive: true });
  const next = (args, env) =>
    start(process.execPath, ["node_modules/next/dist/bin/next", ...args], {
      cwd,
      env: { NEXT_TELEMETRY_DISABLED: "1", ...env },
    });
  expect(await next(["build"]).done).toMatchObject({ code: 0 });

  const calls = [5, 5000].map((amount) => ({ id: `call_${amount}`, name: "pay", args: { amount } }));
  const [model, sink] = await Promise.all([startModel([{ calls }, { text: "Done." }]), startSink()]);
  const NODE_OPTIONS = `--import ${pathToFileURL(join(ROOT, "dist", "register.js"))}`;
  const env = {
    ...model.env,
    NODE_OPTIONS,
    OTEL_EXPORTER_OTLP_ENDPOINT: sink.url,
    BELAY_STATE_DIR: join(cwd, ".state"),
  };
  const server = next(["start", "--hostname", "127.0.0.1", "--port", "0"], env);
  const [url] = await server.printed(/http:\/\/127\.0\.0\.1:\d+/);
  await server.printed(/Ready/);

  expect(await (await fetch(`${url}/api/agent`, { method: "POST", body: "Pay both." })).text()).toBe("Done.");
  await vi.waitUntil(() => sink.spans.some(({ name }) => name === "invoke_agent"), 30_000);
  expect(server.output.stdout.match(/PAID \d+/g)).toEqual(["PAID 5"]);
  const actions = sink.spans
    .filter(({ name }) => name === "execute_tool pay")
    .map(({ attributes }) => attributes["belay.guard.action"]);
  expect(actions.sort()).toEqual(["allow", "deny"]);
});
