import { join } from "node:path";
import { expect, test } from "vitest";
import { appFolder } from "../support/app.ts";
import { belay, cliAlone, start, startServe } from "../support/process.ts";

const APP = `
  import { agent, tool } from "belay-otel";
  await agent("billing", () => tool("pay", () => "paid")({ to: "\\u001b[2Jbob" }).catch(() => {}));
  console.log("token:", process.env.BELAY_ADMIN_TOKEN);
  process.exitCode = 3;`;

test("belay run prints the tree, keeps the token from the app and passes on its exit code", async () => {
  const cwd = appFolder("oldest", { "app.mjs": APP, "belay.yaml": "registry: { denied: [pay] }" });
  const { env } = await startServe(join(cwd, ".state"));
  const { code, stdout } = await belay(["run", "--", process.execPath, "app.mjs"], { cwd, env });
  expect(code).toBe(3);
  expect(stdout).toMatch(
    /token: undefined\n[\s\S]*invoke_agent billing.*\n└─ execute_tool pay.*bob.*VETOED by registry/,
  );
  expect(stdout).not.toContain("\u001b");

  const { traces } = JSON.parse((await belay(["traces", "--json"], { env })).stdout);
  expect(traces).toMatchObject([{ name: "invoke_agent billing", spans: 2, vetoes: 1 }]);
  expect((await belay(["traces", traces[0].trace_id], { env })).stdout).toContain("└─ execute_tool pay");
});

test("with no collector listening, a temporary one stores the run for later commands, and ends", async () => {
  const cwd = appFolder("oldest", { "app.mjs": `${APP} console.log("to", process.env.BELAY_COLLECTOR_URL);` });
  const env = { BELAY_STATE_DIR: join(cwd, ".state") };
  const alone = (...args) => start(process.execPath, [...cliAlone(), ...args], { cwd, env }).done;
  expect((await alone("traces")).stdout).toContain("No traces yet");

  const run = await alone("run", "--", process.execPath, "app.mjs");
  expect(run).toMatchObject({ code: 3, stderr: "", stdout: expect.stringContaining("└─ execute_tool pay") });
  expect(run.stdout).toMatch(/^to http:\/\/127\.0\.0\.1:(?!4318\n)\d+$/m);
  expect(run.stdout).not.toContain("dashboard");
  const { traces } = JSON.parse((await alone("traces", "--json")).stdout);
  expect(traces).toMatchObject([{ name: "invoke_agent billing", spans: 2 }]);
  expect((await (await startServe(env.BELAY_STATE_DIR)).get("/api/traces")).traces).toEqual(traces);
});

test("a script that is named without node gets the fix", async () => {
  const cwd = appFolder("oldest", { "app.mjs": APP });
  const { env } = await startServe(join(cwd, ".state"));
  const run = await belay(["run", "app.mjs"], { cwd, env });
  expect(run).toMatchObject({ code: 127, stderr: expect.stringContaining('Put "node" before a script') });
});

test("every command's help has an example", async () => {
  const names = (await belay(["--help"])).stdout.match(/(?<=^ {2})(?!help)[a-z]+/gm);
  expect(names).toContain("serve");
  for (const name of names) expect((await belay([name, "--help"])).stdout).toMatch(/Examples?:\n {2}.*belay /);
});
