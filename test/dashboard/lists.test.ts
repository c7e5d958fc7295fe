import { expect, test } from "vitest";
import { agentSpan, chatSpan, spanId, T0, toolSpan, traceId } from "../collector/support.ts";
import { button, eventually, POISON, region, rowsOf, selectedSpan, textOf, useBrowser } from "./support.ts";

const { openShared } = useBrowser();
const HOUR_MS = 3_600_000;
const PHONE = { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true };

function run(trace, agent, { at = trace % 1000, ms, user, tenant, session, tool = "pay", chat, call } = {}) {
  const attributes = { "user.id": user, "belay.tenant.id": tenant };
  return [
    agentSpan(agent, { trace, at, ms: ms ?? 1000, session, attributes }),
    chatSpan({ trace, at, id: 2, parent: 1, ...chat }),
    toolSpan(tool, { trace, at, id: 3, parent: 1, args: { order: 1 }, result: "done", ...call }),
  ];
}
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).flat();
const namesIn = (scope) => scope.locator(".row-link").allInnerTexts();
const startingWith = (...texts) => texts.map((text) => expect.stringMatching(`^\\s*${text}`));

test("the overview leads with the costliest agent, and links to those that it leaves out", async (context) => {
  const { page, send, agent, trace } = await openShared(context);
  await send([
    ...times(30, (n) => run(trace + n, `busy-${n % 10}`)),
    ...run(trace + 99, agent, { chat: { cost: 45 } }),
  ]);
  await page.goto("/");
  const agents = region(page, "Agents");
  await eventually(async () => (await rowsOf(agents))[0]).toMatch(new RegExp(`${agent}.*\\$45.00`, "s"));
  await button(agents, "Runs").click();
  await eventually(() => namesIn(agents)).not.toContain(agent);
  await agents.getByRole("link", { name: /\d+ more/ }).click();
  await page.getByRole("heading", { name: "Usage" }).waitFor();
  await eventually(() => namesIn(page)).toContain(agent);
});

test("a range means the same runs on the overview and in the list", async (context) => {
  const { page, send, agent, trace } = await openShared(context);
  // T0 is an hour ago. These lie well inside, just outside and well outside each range.
  const ages = [0.5, 1.5, 23.5, 24.02, 26, 168.02, 172, 720.02, 750];
  await send(ages.flatMap((hours, n) => run(trace + n, agent, { at: Date.now() - hours * HOUR_MS - T0 })));
  // The ranges must not move on between the two pages.
  await page.clock.setFixedTime(Date.now());
  for (const range of ["1h", "24h", "7d", "30d"]) {
    await page.goto(`/?agent=${agent}&range=${range}`);
    const runs = Number(await region(page, "Runs").locator("strong").innerText());
    await region(page, "Agents").getByRole("link", { name: agent }).click();
    await page.getByRole("heading", { name: "Traces" }).waitFor();
    await eventually(() => rowsOf(page), range).toHaveLength(runs);
  }
});

test("on a phone, a tap opens the bucket under it, and cost and time are in sight", async (context) => {
  const { page, send, agent, trace } = await openShared(context, PHONE);
  const from = Math.floor(T0 / HOUR_MS) * HOUR_MS - 30 * HOUR_MS;
  const troubled = {
    at: from - T0 + 1000,
    session: "s",
    chat: { cost: 1234.5 },
    call: { result: POISON, failed: true },
  };
  await send([...run(trace, agent, troubled), ...run(trace + 1, agent, { at: from - T0 + 19.5 * HOUR_MS })]);
  await page.goto(`/?agent=${agent}&from=${from}&to=${from + 20 * HOUR_MS}`);
  await page.getByRole("slider", { name: "Runs over time" }).tap({ position: { x: 3, y: 50 } });
  await page.waitForURL(new RegExp(`from=${from}&to=${from + HOUR_MS}`));
  for (const path of [page.url(), `/sessions?agent=${agent}`, `/agents?q=${agent}`]) {
    await page.goto(path);
    for (const figure of [page.getByText("$1,234.5"), page.locator("td time")]) {
      await eventually(
        () => figure.first().evaluate((element) => element.getBoundingClientRect().right),
        path,
      ).toSatisfy((right) => right > 0 && right <= 360);
    }
  }
});

test("runs, sessions, agents and users sort, and a run shows its agent, its user and that it is going", async (context) => {
  const { page, send, agent, trace } = await openShared(context);
  const going = run(trace + 3, agent, { at: HOUR_MS, chat: { attributes: { "gen_ai.agent.name": agent } } }).slice(1);
  await send([
    ...run(trace, agent, { session: "dear", user: "ann", tenant: "acme", chat: { cost: 9 } }),
    ...run(trace + 1, agent, { session: "slow", user: "bob", tenant: "acme", ms: 9000, chat: { cost: 2 } }),
    ...run(trace + 2, `${agent}-b`, { chat: { input: 5000 } }),
    ...going,
  ]);
  const first = async () => (await rowsOf(page))[0];
  await page.goto(`/traces?agent=${agent}`);
  await eventually(first).toMatch(new RegExp(`${agent}\\s+In progress`));
  await button(page, "Cost").click();
  await eventually(first).toMatch(/ann in acme.*\$9.00/s);
  await page.getByRole("columnheader", { name: "Cost" }).and(page.locator("[aria-sort=descending]")).waitFor();
  await button(page, "Duration").click();
  await eventually(first).toContain("bob");

  await page.goto(`/sessions?agent=${agent}`);
  await eventually(() => namesIn(page)).toEqual(["slow", "dear"]);
  await button(page, "Cost").click();
  await eventually(() => namesIn(page)).toEqual(["dear", "slow"]);
  await page.goto(`/agents?q=${agent}`);
  for (const order of [
    [`${agent}-b`, agent],
    [agent, `${agent}-b`],
  ]) {
    await button(page, "Tokens").click();
    await eventually(() => namesIn(page)).toEqual(order);
  }

  await page.goto(`/usage?agent=${agent}`);
  await button(page, "Tenants").click();
  await eventually(first).toMatch(/acme.*\$11.00/s);
  await button(page, "Users").click();
  await eventually(() => rowsOf(page)).toEqual(startingWith("ann", "bob", "No user named"));
  await page.getByRole("link", { name: "bob" }).click();
  await eventually(() => rowsOf(page)).toEqual([expect.stringMatching(/bob in acme.*9 s/s)]);
});

test("Back returns to the place in a list", async (context) => {
  const { page, send, agent, trace } = await openShared(context);
  await send(times(50, (n) => run(trace + n, agent)));
  await page.goto(`/traces/?agent=${agent}`);
  const link = page.locator(".row-link").nth(40);
  await link.scrollIntoViewIfNeeded();
  const top = await page.evaluate(() => scrollY);
  expect(top).toBeGreaterThan(1000);
  await link.click();
  await selectedSpan(page).waitFor();
  await page.goBack();
  await eventually(() => page.evaluate(() => scrollY)).toBe(top);
  await eventually(() => link.evaluate((element) => element === document.activeElement)).toBe(true);
});

test("only the finding that was chosen is resolved, and that can be undone", async (context) => {
  const { page, send, get, agent, trace } = await openShared(context);
  const poisoned = (n) => run(trace + n, agent, { tool: `read_${n}`, call: { result: POISON } });
  const resolved = async () =>
    (await get(`/api/findings?agent=${agent}&status=resolved`)).findings.map(({ span_name }) => span_name);
  await send(times(3, poisoned));
  await page.goto(`/findings?agent=${agent}`);
  await page.evaluate(() => document.fonts.ready);
  const { x, y } = await button(page, "Resolve").first().boundingBox();
  await send(poisoned(3));
  const arrivals = button(page, "Show 1 more finding");
  await arrivals.waitFor();
  await page.mouse.dblclick(x + 9, y + 9);
  await button(page, "Undo").waitFor();
  await page.mouse.click(x + 9, y + 9);
  await eventually(resolved).toEqual(["execute_tool read_2"]);
  await eventually(() => rowsOf(page)).toEqual(
    [/read_2.*Resolved/s, /read_1/, /read_0/].map((row) => expect.stringMatching(row)),
  );

  await button(page, "Undo").click();
  await eventually(resolved).toEqual([]);
  await eventually(() => button(page, "Resolve").count()).toBe(3);
  await page.getByLabel("Select all").check();
  const relisted = page.waitForResponse(
    async (response) => response.url().includes("/api/findings?") && (await response.json()).findings.length === 1,
  );
  await button(page, "Resolve selected").dblclick();
  await eventually(resolved).toHaveLength(3);
  await relisted;
  await arrivals.click();
  await eventually(() => rowsOf(page)).toEqual([expect.stringContaining("read_3")]);
});

test("findings are narrowed to high and above, sorted, and a failed export says so", async (context) => {
  const { page, send, shows, agent, trace } = await openShared(context, { allowed: /ERR_FAILED/ });
  const finding = (severity) => ({ name: "belay.finding", attributes: { rule: severity, severity, surface: "input" } });
  await send(
    ["critical", "high", "low"].flatMap((level, n) => run(trace + n, agent, { call: { events: [finding(level)] } })),
  );
  await page.goto(`/findings?agent=${agent}&utm_source=mail`);
  await page.getByLabel("Severity", { exact: true }).selectOption("high and above");
  await eventually(() => namesIn(page)).toEqual(["high", "critical"]);
  await button(page, "Severity").click();
  await eventually(() => namesIn(page)).toEqual(["critical", "high"]);
  await page.route(/findings\.csv/, (route) => route.abort());
  await button(page, "Export CSV").click();
  await shows("Nothing was saved. The collector does not answer.");
});

test("diff reads every run, shows means, opens on the change, and offers its sides", async (context) => {
  const { page, send, agent, trace } = await openShared(context);
  await send(
    times(2, (n) => run(trace + n, agent)),
    { "service.version": "7.0" },
  );
  const wire = toolSpan("wire_money", { trace: trace + 9, id: 4, parent: 1, args: {} });
  await send([wire, ...times(210, (n) => run(trace + 9 + n, agent))], { "service.version": "7.1" });
  await page.goto("/diff");
  await page.getByLabel("Choose the runs to compare with").selectOption("version=7.0");
  await page.getByLabel("Candidate").fill("V7.1");
  await button(page, "Compare").click();
  await textOf(page.locator("main .notice")).toMatch(/^Review\s+The candidate behaves differently/);
  await eventually(() => rowsOf(region(page, agent))).toContainEqual(expect.stringMatching(/Calls of pay\s+1\s+1$/));
  await region(page, "Changes").getByRole("link").click();
  await page.waitForURL(`/traces/${traceId(trace + 9)}?span=${spanId(4)}`);
  await textOf(selectedSpan(page)).toContain("wire_money");

  await page.goto("/diff?baseline=7.0&candidate=7.1&limit=100");
  await textOf(page.locator("main .notice")).toMatch(/^Review\s+Some runs were not read/);
});

test("the rule trial finds what a run would, and a rule that is off gives the line for agents", async (context) => {
  const { page, send, get, shows, agent, trace } = await openShared(context);
  const args = { query: "DELETE FROM users" };
  await send(run(trace, agent, { call: { args } }));
  const [{ rule }] = (await get(`/api/findings?agent=${agent}`)).findings;
  await page.goto(`/rules?q=${rule}`);
  await page.getByLabel("Try the rules").fill(JSON.stringify(args));
  await button(page, "Check").click();
  await textOf(page.locator("output")).toMatch(new RegExp(`${rule} .* in tool call$`));
  await page.getByRole("switch", { name: rule, exact: true }).click();
  await shows(`builtin_rules: { ${rule}: off }`);
  await button(page, "Check").click();
  await shows("off at the collector");
});

test("a value that the collector refuses is explained in plain words", async (context) => {
  const { page } = await openShared(context, { allowed: /400/ });
  for (const [path, message] of [
    ["/traces?has=bugs", "has: must be one of: errors, vetoes, findings."],
    ["/traces?min_ms=-1", "min_ms: must be at least 0."],
    ["/traces?min_usd=lots", "min_usd: must be a number."],
  ]) {
    await page.goto(path);
    await textOf(page.getByRole("alert")).toBe(message);
  }
});
