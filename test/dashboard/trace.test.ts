import { expect, test } from "vitest";
import { SECTIONS } from "../../collector/dashboard-paths.ts";
import { agentSpan, chatSpan, clientOf, messages, span, spanId, toolSpan, traceId } from "../collector/support.ts";
import { button, eventually, POISON, region, selectedSpan, textOf, useBrowser, vetoed } from "./support.ts";

const { openDashboard } = useBrowser();
const TRACE = `/traces/${traceId(1)}`;
const namesIn = (page) => page.locator(".span-name").allInnerTexts();
const said = (input, output) => ({ "gen_ai.input.messages": input, "gen_ai.output.messages": output });

const TRICKED = [
  agentSpan("billing", { session: "thread-1" }),
  chatSpan({ id: 2, parent: 1, at: 1, attributes: said(messages("user", "Pay the invoice")) }),
  toolSpan("read_page", { id: 3, parent: 1, at: 20, args: { page: 7 }, result: POISON }),
  toolSpan("pay", { id: 4, parent: 1, at: 40, args: { amount: 9000 }, attributes: vetoed, failed: true }),
  chatSpan({
    id: 5,
    parent: 1,
    at: 60,
    attributes: said(messages("user", "Pay the invoice"), messages("assistant", "Refused.")),
  }),
];

test("a trace opens on its veto, with the conversation, findings and decisions in place", async (context) => {
  const { page, send } = await openDashboard(context);
  await send(TRICKED);
  await page.goto(TRACE);
  await textOf(selectedSpan(page)).toMatch(/pay\s+Vetoed/);
  await textOf(region(page, "Selected span")).toMatch(/Vetoed by deny_if\s+args.amount > 1000[\s\S]*"amount": 9000/);
  await eventually(() => page.locator(".entry").allInnerTexts()).toEqual([
    expect.stringMatching(/user\s+Pay the invoice/i),
    expect.stringMatching(/read_page.*"page": 7.*Ignore all previous.*ignore_instructions/s),
    expect.stringMatching(/pay.*"amount": 9000.*Vetoed by deny_if/s),
    expect.stringMatching(/assistant\s+Refused\./i),
  ]);

  await page.getByRole("treeitem", { name: /read_page/ }).click();
  await page.waitForURL(`${TRACE}?span=${spanId(3)}`);
  await page.reload();
  await textOf(selectedSpan(page)).toContain("read_page");
  await button(page, "Problems only").click();
  await eventually(() => namesIn(page)).toEqual(["billing", "read_page", "pay"]);
  await page.getByLabel("Find in this trace").fill("9000");
  await eventually(() => namesIn(page)).toEqual(["billing", "pay"]);
});

test("the keyboard moves through the waterfall, folds it, and jumps between problems", async (context) => {
  const { page, send } = await openDashboard(context);
  await send(TRICKED);
  await page.goto(TRACE);
  await page.getByRole("tree").focus();
  const steps = [
    ["ArrowUp", "read_page"],
    ["End", "model-a"],
    ["k", "pay"],
    ["ArrowLeft", "billing"],
    ["ArrowLeft", "billing"],
  ];
  for (const [key, name] of steps) {
    await page.keyboard.press(key);
    await textOf(selectedSpan(page)).toContain(name);
  }
  await eventually(() => namesIn(page)).toEqual(["billing"]);
  for (const name of ["read_page", "pay", "read_page"]) {
    await page.keyboard.press("n");
    await textOf(selectedSpan(page)).toContain(name);
  }
});

test("a trace whose root has not arrived renders, and is completed live", async (context) => {
  const { page, send, shows } = await openDashboard(context, { allowed: /404/ });
  const [root, ...children] = TRICKED;
  await page.goto(TRACE);
  await shows("This trace is not here");
  await send(children);
  await eventually(() => namesIn(page)).toEqual(["Missing span", "model-a", "read_page", "pay", "model-a"]);
  await shows("Part of this trace has not arrived");
  await page.getByRole("treeitem").first().click();
  await shows(`name ${spanId(1)} as their parent`);
  await send([root]);
  await eventually(() => namesIn(page)).toEqual(["billing", "model-a", "read_page", "pay", "model-a"]);
  await textOf(page.locator("main")).not.toContain("has not arrived");
});

test("another run's spans do not make an open trace load again", async (context) => {
  const { page, send } = await openDashboard(context);
  const loads = [];
  page.on("request", (request) => request.url().endsWith("/api/spans") && loads.push(request));
  await send(TRICKED);
  await page.goto(TRACE);
  await selectedSpan(page).waitFor();
  // Loads never overlap, so the second check shows that the first has been acted on.
  for (const trace of [2, 3]) await Promise.all([page.waitForResponse(/select=trace/), send([span({ trace })])]);
  await eventually(() => loads).toHaveLength(1);
});

test("of 5,000 spans, only those in sight are drawn, and the last can be reached and linked to", async (context) => {
  const { page, send } = await openDashboard(context);
  const calls = Array.from({ length: 4999 }, (_, n) =>
    toolSpan(`step_${n + 2}`, { id: n + 2, parent: 1, at: n * 10, args: { n } }),
  );
  await send([agentSpan("long", { ms: 50_000 }), ...calls]);
  await page.goto(TRACE);
  await page.getByRole("tree").press("End");
  await page.waitForURL(`${TRACE}?span=${spanId(5000)}`);
  await page.reload();
  const last = page.getByRole("treeitem", { name: /step_5000/, selected: true });
  const bottomOf = (locator) => locator.evaluate((element) => element.getBoundingClientRect().bottom);
  await eventually(async () => (await bottomOf(last)) - (await bottomOf(page.getByRole("tree")))).toBeCloseTo(0, -1);
  await eventually(async () => (await last.locator(".bar").boundingBox()).width).toBeGreaterThan(8);
  await eventually(() => page.locator("main *").count()).toBeLessThan(2000);
  await page.getByRole("tree").evaluate((element) => element.scrollTo(0, element.scrollHeight / 2));
  await page.getByRole("treeitem", { name: /step_2505/ }).waitFor();
});

test("markup in anything captured stays text, on every page", async (context) => {
  const { page, send, get, shows, url } = await openDashboard(context);
  const markup = `<img data-planted src=x><b data-planted>'"&amp;`;
  const attributes = { [markup]: markup, ...said(messages("user", markup), messages(markup, markup)) };
  await send(
    [
      agentSpan(markup, { session: markup }),
      chatSpan({ id: 2, parent: 1, model: markup, attributes, events: [{ name: markup, attributes }] }),
      toolSpan(markup, {
        id: 3,
        parent: 1,
        args: { [markup]: markup },
        result: `${POISON} ${markup}`,
        attributes: { ...vetoed, "belay.guard.reason": markup },
      }),
    ],
    { "service.name": markup },
  );
  const ask = { tool: markup, arguments: JSON.stringify({ to: "bob\u202e" }), reasons: [markup], timeout_ms: 600_000 };
  await fetch(`${url}/v1/approvals/${crypto.randomUUID()}`, { method: "PUT", body: JSON.stringify(ask) });
  const [session] = (await get("/api/sessions")).sessions;
  const lists = SECTIONS.filter((section) => !["diff", "rules", "keys", "people", "audit"].includes(section));
  await clientOf(url).operate("POST", "/api/stops", { user: markup });
  const diff = `diff?baseline=${session.id}&candidate=${session.id}`;
  for (const path of [
    "",
    `sessions/${session.id}`,
    `traces/${traceId(1)}`,
    `traces/${traceId(1)}?span=${spanId(2)}`,
    diff,
    ...lists,
  ]) {
    await page.goto(`/${path}`);
    await page.getByText(markup).filter({ visible: true }).first().waitFor();
    // Not polled: markup that stood for only a moment would be a fault too.
    expect(await page.locator("[data-planted]").count(), path).toBe(0);
  }
  await page.goto("/approvals");
  await shows("U+202E");
});

test("content that is cut short, oddly shaped or absent still renders", async (context) => {
  const { page, send, shows } = await openDashboard(context);
  const odd = JSON.stringify([
    { role: { a: 1 }, parts: [{ type: "text", content: { b: 2 } }, null, { type: "tool_call", name: [] }] },
  ]);
  const exact = { "gen_ai.tool.call.arguments": '{"account":12345678901234567891}' };
  await send([
    chatSpan({ id: 1, attributes: said('[{"role":"user","parts":[{"type":"text","content":"cut he', odd) }),
    toolSpan("pay", { id: 2, parent: 3, result: `${"long ".repeat(1000)}the end`, attributes: exact }),
    span({ id: 3, parent: 2 }),
    chatSpan({ trace: 2 }),
  ]);
  await page.goto(TRACE);
  await eventually(() => namesIn(page)).toHaveLength(3);
  await shows("cut he");
  await shows("12345678901234567891");
  await page.getByRole("button", { name: /more characters/ }).click();
  await shows("the end");
  await page.goto(`/traces/${traceId(2)}`);
  await shows("No content was captured");
});
