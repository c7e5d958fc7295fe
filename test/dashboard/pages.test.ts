import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { SECTIONS } from "../../collector/dashboard-paths.ts";
import { agentSpan, chatSpan, T0, toolSpan, traceId } from "../collector/support.ts";
import { belay, startServe } from "../support/process.ts";
import { sampleRun, sendDay } from "./sample-runs.js";
import { button, dialog, eventually, POISON, region, rowsOf, textOf, useBrowser, vetoed } from "./support.ts";

const { openDashboard } = useBrowser();

function run(trace, { agent = "billing", tool = "pay", chat, call, session = `thread-${trace}` } = {}) {
  const place = { trace, at: trace * 1000 };
  return [
    agentSpan(agent, { ...place, session }),
    chatSpan({ ...place, id: 2, parent: 1, ...chat }),
    toolSpan(tool, { ...place, id: 3, parent: 1, args: { order: `order-${trace}-x` }, result: "done", ...call }),
  ];
}

test("with an empty store, each page says what to do next", async (context) => {
  const { page, url } = await openDashboard(context);
  const advice = {
    "/": `BELAY_COLLECTOR_URL=${url} npx belay demo`,
    "/traces": "belay run",
    "/agents": "belay run",
    "/sessions": "BELAY_SESSION_ID",
    "/findings": "CAPTURE_MESSAGE_CONTENT",
    "/approvals": "approve_if",
    "/keys": "belay keys create",
    "/diff": "belay diff",
  };
  for (const [path, command] of Object.entries(advice)) {
    const response = await page.goto(path);
    expect(response.headers()["content-security-policy"]).toContain("default-src 'self'");
    await textOf(page.locator(".empty"), path).toContain(command);
  }
  expect((await page.request.get("/assets/..%2Fcli.cjs")).status()).toBe(404);
});

test("every page fits a phone, and the theme follows the system until it is chosen", async (context) => {
  const { page, url } = await openDashboard(context, { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
  await sendDay(url, 200);
  for (const path of [
    "",
    ...SECTIONS,
    `traces/${sampleRun(1, T0)[0].traceId}`,
    "diff?baseline=1.4.0&candidate=1.5.0",
  ]) {
    await page.goto(`/${path}`);
    await page.locator("tbody tr, .empty, .span-row").first().waitFor();
    await eventually(() => page.evaluate(() => document.documentElement.scrollWidth), path).toBe(360);
  }
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await button(page, "Use the light theme").waitFor();
  const dark = await background();
  await button(page, "Use the light theme").click();
  await page.reload();
  await button(page, "Use the dark theme").waitFor();
  await eventually(background).not.toBe(dark);
});

test("the overview updates live, never calls an unknown cost zero, and a bar leads to its runs", async (context) => {
  const { page, send, shows } = await openDashboard(context);
  const headline = (title) => region(page, title).locator("strong").innerText();
  await page.goto("/");
  await shows("No runs yet");
  await send(run(1, { agent: "local", chat: { cost: null } }));
  await eventually(() => headline("Cost")).toBe("Unknown");
  for (const path of [
    "/traces",
    "/agents",
    "/sessions",
    `/traces/${traceId(1)}`,
    "/diff?baseline=thread-1&candidate=thread-1",
  ]) {
    await page.goto(path);
    await textOf(page.locator("main"), path).toSatisfy((text) => text.includes("Unknown") && !text.includes("$0"));
  }

  await page.goto("/");
  await send([
    ...run(2, { chat: { cost: 0.25 }, call: { attributes: vetoed, failed: true } }),
    ...run(3, { call: { failed: true } }),
  ]);
  await eventually(() => Promise.all(["Runs", "Cost", "Tokens", "Errors", "Vetoes"].map(headline))).toEqual([
    "3",
    "≥ $0.25",
    "330",
    "1",
    "1",
  ]);
  await page.getByLabel("Agent", { exact: true }).selectOption("billing");
  await eventually(() => headline("Cost")).toBe("$0.25");

  const chart = page.getByRole("slider", { name: "Vetoes over time" });
  await chart.focus();
  const reading = () => chart.getAttribute("aria-valuetext");
  await eventually(reading).toMatch(/Vetoes 0$/);
  for (let last = await reading(); last.endsWith("Vetoes 0"); last = await reading()) {
    await page.keyboard.press("ArrowLeft");
    await eventually(reading).not.toBe(last);
  }
  await eventually(reading).toMatch(/Vetoes 1$/);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Traces" }).waitFor();
  await eventually(() => rowsOf(page)).toEqual([expect.stringContaining("00000002")]);

  await page.goto(`/?from=${T0 - 7_200_000}&to=${T0 - 3_600_000}`);
  await shows("No runs in this period");
  await button(page, "7d").click();
  await eventually(() => headline("Runs")).toBe("3");
});

test("traces are paged, searched and filtered, and each view has an address", async (context) => {
  const { page, send, shows } = await openDashboard(context);
  await send(Array.from({ length: 59 }, (_, n) => run(n + 1)).flat());
  await page.goto("/traces");
  await eventually(() => rowsOf(page)).toHaveLength(50);
  await page.getByRole("link", { name: "Older" }).click();
  await eventually(() => rowsOf(page)).toHaveLength(9);
  await page.goBack();
  await eventually(() => rowsOf(page)).toHaveLength(50);

  await page.keyboard.press("/");
  await page.keyboard.type("ORDER-7-X");
  await page.waitForURL(/q=ORDER-7-X/);
  await page.reload();
  await eventually(() => rowsOf(page)).toEqual([expect.stringContaining("00000007")]);
  await page.getByRole("link", { name: "Clear" }).click();
  await button(page, "More filters").click();
  await page.getByLabel("Tool").fill("refund");
  await shows("No runs match");
  await send(run(60, { tool: "refund" }));
  await eventually(() => rowsOf(page)).toEqual([expect.stringContaining("refund")]);
});

test("the keyboard alone leads from agents to a session and its trace", async (context) => {
  const { page, send, shows } = await openDashboard(context);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await send([...run(1, { session: "first" }), ...run(2, { session: "first" }), ...run(3, { agent: "support" })]);
  await page.goto("/agents");
  await eventually(() => rowsOf(page)).toHaveLength(2);
  await press("?");
  await page.getByRole("dialog").waitFor();
  await press("Escape");
  await dialog(page).waitFor({ state: "detached" });
  await press("g", "s");
  await shows("thread-3");
  await press("j", "j", "Enter");
  await page.getByRole("heading", { name: "first" }).waitFor();
  await eventually(() => rowsOf(page)).toHaveLength(2);
  await press("j", "j", "k", "Enter");
  await page.waitForURL(`/traces/${traceId(2)}`);
});

test("findings are filtered, exported, resolved and reopened", async (context) => {
  const { page, send, get, shows } = await openDashboard(context);
  await send([...run(1, { call: { result: POISON } }), ...run(2, { agent: "support", call: { result: POISON } })]);
  await page.goto("/findings?rule=ignore_instructions");
  await eventually(() => rowsOf(page)).toHaveLength(2);
  await page.getByLabel("Agent", { exact: true }).selectOption("support");
  await eventually(() => rowsOf(page)).toHaveLength(1);
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export CSV").click()]);
  expect(
    readFileSync(await download.path(), "utf8")
      .trim()
      .split("\n")
      .slice(1),
  ).toEqual([expect.stringContaining('"support"')]);

  await button(page, "Resolve").click();
  await eventually(() => get("/api/findings?status=resolved")).toMatchObject({ findings: [{ agent: "support" }] });
  await button(page, "Resolved").click();
  await page.getByLabel("Select all").check();
  await button(page, "Reopen selected").click();
  await shows("Reopened 1 finding.");
  await button(page, "Open").click();
  await page.getByRole("link", { name: "ignore_instructions" }).click();
  await textOf(region(page, "Selected span")).toMatch(/execute_tool pay[\s\S]*ignore_instructions/);
});

test("a rule can be tried and switched off", async (context) => {
  const { page, get, shows } = await openDashboard(context);
  await page.goto("/rules?q=ignore_instr");
  await page.getByLabel("Try the rules").fill(POISON);
  await button(page, "Check").click();
  await shows("ignore_instructions (high)");
  const rule = { name: "ignore_instructions", exact: true };
  await page.getByRole("switch", rule).click();
  await page.getByRole("switch", { ...rule, checked: false }).waitFor();
  const switchedOff = async () => (await get("/api/rules")).rules.filter(({ enabled }) => !enabled);
  await eventually(switchedOff).toMatchObject([{ name: rule.name }]);
});

test("diff compares two versions, and explains a selector that it cannot use", async (context) => {
  const { page, send, shows, env } = await openDashboard(context, { allowed: /400/ });
  await send(run(1), { "service.version": "1" });
  await send(run(2, { tool: "wire_money", chat: { cost: null } }), { "service.version": "2" });
  await page.goto("/diff");
  await page.getByLabel("Baseline").fill("version=1");
  await page.getByLabel("Candidate").fill("verison=2");
  await button(page, "Compare").click();
  await shows('Did you mean "version"?');
  await page.getByLabel("Candidate").fill("version=2");
  await button(page, "Compare").click();
  await eventually(() => rowsOf(region(page, "Changes"))).toContainEqual(
    expect.stringMatching(/tool added.*wire_money/s),
  );
  await textOf(region(page, "Changes")).not.toContain("cost");
  expect((await belay(["diff", "version=1", "version=2"], { env })).stdout).toMatch(/Cost a run +\$0.001000 +unknown/);
});

test("the page says when the collector is gone, and catches up when it is back", async (context) => {
  const { page, send, shows, server, stateDir, url } = await openDashboard(context, { allowed: /ERR_/ });
  await page.goto("/traces");
  await shows("No runs yet");
  server.child.kill("SIGKILL");
  await server.done;
  await shows("Offline");
  await startServe(stateDir, { args: ["--port", new URL(url).port] });
  await send(run(1));
  await shows("invoke_agent billing");
  await shows(/^Live$/);
});
