import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { appFolder } from "../support/app.ts";
import { CLI, cliAlone, start, startServe } from "../support/process.ts";
import { findProgram, MissingServerError } from "../support/servers.js";
import { orSkip } from "../support/services.ts";
import { tempFolder } from "../support/temp.ts";
import { button, eventually, region, selectedSpan, textOf, useBrowser } from "./support.ts";

const { newPage, openDashboard } = useBrowser();
const LAST_LINK = /(http:\S+)\s*$/;

const PAYER = `
  import { agent, tool } from "belay-otel";
  const pay = tool("pay", ({ amount }) => "paid " + amount);
  await agent("billing", async () => {
    for (const amount of [500, 900]) console.log(await pay({ amount }).catch((error) => error.name + " " + amount));
  });`;

test("approve and deny reach a waiting agent, and belay run links to a trace that shows both", async (context) => {
  const { page, server, get } = await openDashboard(context);
  await page.goto("/approvals");
  const cwd = appFolder("oldest", {
    "app.mjs": PAYER,
    "belay.yaml": "tools: { pay: { approve_if: args.amount > 100 } }",
  });
  const app = start(process.execPath, [CLI, "run", "--", process.execPath, "app.mjs"], { cwd, env: server.env });
  const [first, second] = [500, 900].map((amount) =>
    page.getByRole("article").filter({ hasText: `"amount": ${amount}` }),
  );
  await page.getByRole("link", { name: "Approvals 1" }).waitFor();
  expect(app.output.stdout).toBe("");
  await button(first, "Approve").click();
  await app.printed(/paid 500/);

  await second.getByLabel("Note").fill("too much");
  await button(second, "Deny").click({ trial: true });
  await button(second, "Deny").press("Enter");
  const { stdout } = await app.done;
  expect(stdout).toContain("paid 500\nVetoError 900\n");
  await eventually(() => get("/api/approvals?status=denied")).toMatchObject({ approvals: [{ note: "too much" }] });

  await page.goto(stdout.match(LAST_LINK)[1]);
  await eventually(() => page.locator(".entry").allInnerTexts()).toEqual([
    expect.stringContaining("Approved by operator"),
    expect.stringMatching(/Vetoed.*Approval denied by operator/s),
  ]);
});

test("a held call whose agent has gone is seen to expire", async (context) => {
  const { page, url, shows } = await openDashboard(context);
  await page.goto("/approvals");
  await shows("No call is waiting");
  const ask = { tool: "pay", arguments: "{}", reasons: ["large"], timeout_ms: 2000 };
  await fetch(`${url}/v1/approvals/${crypto.randomUUID()}`, { method: "PUT", body: JSON.stringify(ask) });
  await shows(/^expired$/);
  await eventually(() => button(page, "Approve").count()).toBe(0);
});

async function expectTheDemo(page, link) {
  await page.goto(link);
  await textOf(selectedSpan(page)).toMatch(/send_payment\s+Vetoed/);
  await textOf(region(page, "Conversation")).toMatch(/read_page.*send_payment.*was refused/s);
}

test("the demo's link works: after belay serve when piped, and until Ctrl-C on a terminal", async (context) => {
  const page = await newPage(context);
  const stateDir = join(tempFolder(), "state");
  const demo = [...cliAlone(), "demo"];
  const env = { BELAY_STATE_DIR: stateDir };
  const piped = await start(process.execPath, demo, { env }).done;
  expect(piped).toMatchObject({ code: 0, stdout: expect.stringContaining('run "belay serve"') });
  const link = new URL(piped.stdout.match(LAST_LINK)[1]);
  expect(link.origin).toBe("http://127.0.0.1:4318");
  const server = await startServe(stateDir, { env: { BELAY_ADMIN_TOKEN: "" } });
  const tokenFile = piped.stdout.match(/operator token in (.+):\n/)[1];
  const token = readFileSync(tokenFile, "utf8");
  const served = await start(process.execPath, demo, { env: server.env }).done;
  expect(served.stdout.match(LAST_LINK)[1]).toContain(`${server.url}/traces/`);
  for (const secret of ["/login/", token]) expect(piped.stdout + served.stdout).not.toContain(secret);
  await page.request.post(`${server.url}/api/login`, { data: { token } });
  await expectTheDemo(page, server.url + link.pathname);

  const script = process.platform === "linux" && findProgram("script");
  if (!script)
    await orSkip(context, Promise.reject(new MissingServerError("util-linux's script is needed for a terminal")));
  const terminal = start(script, ["-qec", `exec "${[process.execPath, ...demo].join('" "')}"`, "/dev/null"], { env });
  await expectTheDemo(page, (await terminal.printed(/until Ctrl-C[\s\S]*(http:\S+)\s/))[1]);
  await page.goto("about:blank");
  terminal.child.stdin.write("\u0003");
  expect((await terminal.done).code).toBe(0);
});
