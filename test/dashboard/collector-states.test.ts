import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agentSpan, chatSpan, T0, TOKEN } from "../collector/support.ts";
import { appFolder } from "../support/app.ts";
import { CLI, start } from "../support/process.ts";
import { tempFolder } from "../support/temp.ts";
import { button, eventually, region, rowsOf, textOf, useBrowser } from "./support.ts";

const { openDashboard } = useBrowser();

test("pages that failed in an outage recover, and a collector that hangs is not called live", async (context) => {
  const { page, server, shows } = await openDashboard(context, { allowed: /ERR_/ });
  await page.clock.install();
  await page.goto("/agents");
  await shows("No runs yet");
  for (const name of ["Approvals", "Keys", "Findings"]) {
    await page.route("**/api/**", (route) => route.abort());
    await page.getByRole("link", { name }).click();
    await shows("The collector does not answer");
    await page.unrouteAll();
    await eventually(async () => {
      await page.clock.fastForward(2000);
      return [await page.getByRole("alert").count(), await page.locator(".empty").count()];
    }, name).toEqual([0, 1]);
  }

  await shows(/^Live$/);
  server.child.kill("SIGSTOP");
  await eventually(async () => {
    await page.clock.fastForward(10_000);
    return page.locator(".sidebar [role=status]").innerText();
  }).toBe("Offline");
  server.child.kill("SIGCONT");
  await shows(/^Live$/);
});

test("an empty page's command runs as it is pasted, with a key where one is needed", async (context) => {
  const { page, shows } = await openDashboard(context, { serve: ["--require-key"] });
  await page.goto("/sessions");
  await button(page, "Create a key and show the command").click();
  const command = await page.locator(".snippet pre").innerText();
  await shows("export BELAY_ADMIN_TOKEN=");
  const cwd = appFolder("oldest", {
    "agent.js": 'import("belay-otel").then(({ agent }) => agent("pasted", () => 1));',
  });
  const programs = join(cwd, "..", "node_modules", ".bin");
  mkdirSync(programs);
  symlinkSync(CLI, join(programs, "belay"));
  const env = { BELAY_ADMIN_TOKEN: TOKEN, npm_config_offline: "true", npm_config_yes: "false" };
  expect(await start("sh", ["-c", command], { cwd, env }).done).toMatchObject({ code: 0 });
  await eventually(() => rowsOf(page)).toEqual([expect.stringMatching(/thread-7.*pasted/s)]);
});

test("the quotas of the collector's policy show what each owner has used", async (context) => {
  const quotas = [
    { name: "spend", per: "tenant", every: "1200mo", max_usd: 2 },
    { name: "refunds", per: "user", every: "1200mo", tools: ["refund"], sum: "args.amount", max: 500 },
  ];
  const policy = join(tempFolder({ "belay.yaml": JSON.stringify({ quotas }) }), "belay.yaml");
  const { page, send, post } = await openDashboard(context, { serve: ["--policy", policy] });
  const call = { tool: "refund", arguments: { amount: 120 }, user: { id: "ann" }, tenant: "acme" };
  expect(await (await post("/v1/guard/tool-call", call)).json()).toMatchObject({ action: "allow" });
  await send([
    agentSpan("a", { attributes: { "belay.tenant.id": "acme" } }),
    chatSpan({ id: 2, parent: 1, cost: 2.5 }),
  ]);
  await page.goto(`/usage?from=${T0}`);
  await textOf(region(page, "Quotas")).toMatch(
    /spend Spent\s+acme\s+\$2.50 of \$2.00.*refunds\s+ann in acme\s+120 of 500/s,
  );
});
