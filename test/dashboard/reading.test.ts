import { expect, test } from "vitest";
import { agentSpan, chatSpan, spanId, toolSpan, traceId } from "../collector/support.ts";
import { readFixture } from "../python/fixture.ts";
import { readBatches } from "../python/mimori.ts";
import { eventually, region, selectedSpan, textOf, useBrowser, vetoed } from "./support.ts";

const { openShared } = useBrowser();
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

const text = (role, content) => ({ role, parts: [{ type: "text", content }] });
const said = (input, answer) => ({
  "gen_ai.input.messages": JSON.stringify(input),
  "gen_ai.output.messages": answer && JSON.stringify([text("assistant", answer)]),
});
const entriesOn = async (page) =>
  (await page.locator(".entry").allInnerTexts()).map((entry) => entry.replace(/\s+/g, " "));
const hitsIn = (scope) => scope.locator("mark.hit").allInnerTexts();

test("a session reads as one conversation, with its agents named and a repeated yes kept", async (context) => {
  const { page, send, get, agent, trace } = await openShared(context);
  const turn = (n, name, input, answer, user = "ann") => [
    agentSpan(name, { trace: trace + n, at: n * 2000, session: agent, attributes: { "user.id": user } }),
    chatSpan({ trace: trace + n, at: n * 2000, id: 2, parent: 1, attributes: said(input, answer) }),
  ];
  await send([
    ...turn(0, agent, [text("user", "yes")], "Are you sure?"),
    ...turn(1, "payer", [text("assistant", "Are you sure?"), text("user", "yes")], "Paid."),
    ...turn(2, "other", [text("user", "Someone else's thread")], "Hello.", "bob"),
  ]);
  await page.goto(`/sessions/${(await get(`/api/sessions?agent=${agent}`)).sessions[0].id}`);
  await eventually(() => entriesOn(page)).toEqual([
    `User to ${agent} yes`,
    `${agent} Assistant Are you sure?`,
    "User to payer yes",
    "payer Assistant Paid.",
  ]);
  await page.locator(".speaker").last().click();
  await page.waitForURL(`/traces/${traceId(trace + 1)}?span=${spanId(2)}`);
});

test.for(["autogen", "llamaindex", "smolagents", "haystack"])(
  "a run of %s names its tool, with its result",
  async (name, context) => {
    const { page, post } = await openShared(context);
    const { requests } = readFixture(name);
    for (const request of requests) await post(request.resourceLogs ? "/v1/logs" : "/v1/traces", request);
    const spans = requests.flatMap(({ resourceSpans = [] }) => resourceSpans.flatMap(({ scopeSpans }) => scopeSpans));
    await page.goto(`/traces/${spans.flatMap((scope) => scope.spans).findLast((span) => span.parentSpanId).traceId}`);
    await page.getByRole("treeitem", { name: /^lookup_order/ }).waitFor();
    await eventually(() => entriesOn(page)).toContainEqual(expect.stringMatching(/^lookup_order .*A-1001 has shipped/));
  },
);

test("a run from MIMORI's client has its speakers, and one finding", async (context) => {
  const { page, post, get, shows } = await openShared(context);
  for (const batch of readBatches("langgraph")) await post("/api/ingest/event", batch);
  await page.goto(`/sessions/${(await get("/api/traces?session=langgraph")).traces[0].session_id}`);
  await eventually(async () => (await entriesOn(page)).slice(-4)).toEqual([
    "User yes",
    "support Assistant Are you sure?",
    "User yes",
    "support Assistant Cancelled.",
  ]);
  await shows(/^1 finding$/);
});

test("right-to-left text keeps its order around Latin words", async (context) => {
  const { page, send, trace } = await openShared(context);
  const lines = ["העבר מ A-100 אל B-200", "A-100 حوّل إلى B-200"];
  await send([
    chatSpan({ trace, attributes: said([text("user", lines.join("\n"))]) }),
    toolSpan("pay", { trace, id: 2, at: 20, args: { note: lines[0] } }),
  ]);
  await page.goto(`/traces/${traceId(trace)}`);
  const leftOf = (element, id) => {
    const node = [...element.childNodes].find(({ data }) => data?.includes(id));
    const range = new Range();
    range.setStart(node, node.data.indexOf(id));
    range.setEnd(node, node.data.indexOf(id) + id.length);
    return range.getBoundingClientRect().left;
  };
  const shown = page.locator(".entry bdi", { hasText: "A-100" });
  await eventually(() => shown.count()).toBe(3);
  for (const line of await shown.all()) {
    expect(await line.evaluate(leftOf, "A-100")).toBeGreaterThan(await line.evaluate(leftOf, "B-200"));
  }
});

test("each row of the waterfall has the cost and tokens of all that is inside it, counted once", async (context) => {
  const { page, send, agent, trace } = await openShared(context);
  await send([
    agentSpan(agent, { trace }),
    chatSpan({ trace, id: 2, parent: 1, cost: 0.25, model: "wrapper" }),
    chatSpan({ trace, id: 3, parent: 2, at: 1, cost: 0.25 }),
    chatSpan({ trace, id: 4, parent: 1, at: 20, cost: null, input: 40, model: "local" }),
  ]);
  await page.goto(`/traces/${traceId(trace)}`);
  const rows = [/160\s+≥ \$0.25/, /wrapper\s+110\s+\$0.25/, /model-a\s+110\s+\$0.25/, /local\s+50\s+Unknown/];
  await eventually(() => page.getByRole("treeitem").allInnerTexts()).toEqual(
    rows.map((row) => expect.stringMatching(row)),
  );
});

test("search finds text as people type it, and opens on the hit", async (context) => {
  const { page, send, shows, agent, trace } = await openShared(context);
  const result = `${"filler ".repeat(400)}We **won’t** ship to\nMünchen — sorry.`;
  const steps = Array.from({ length: 40 }, (_, n) =>
    toolSpan(`step_${n}`, { trace, id: n + 2, parent: 1, at: n, result: n === 33 ? result : "ok" }),
  );
  const failed = {
    ...toolSpan("broken", { trace, id: 0xbeef01, parent: 1, at: 50 }),
    status: { code: 2, message: "disk is full" },
  };
  await send([agentSpan(agent, { trace }), ...steps, failed]);
  await page.goto(`/traces?agent=${agent}&q=status`);
  await shows("No runs match");
  await page.getByRole("searchbox").first().fill("won't ship to MÜNCHEN - sorry ");
  await page.locator(".row-link").click();
  await textOf(selectedSpan(page)).toContain("step_33");
  const panel = region(page, "Selected span");
  await eventually(async () => (await hitsIn(panel)).join("")).toBe("won’t** ship to\nMünchen — sorry");
  await eventually(() =>
    panel
      .locator("mark.hit")
      .first()
      .evaluate((mark) => mark.getBoundingClientRect().top < innerHeight),
  ).toBe(true);

  await page.getByLabel("Find in this trace").fill("Disk is full");
  await textOf(selectedSpan(page)).toContain("broken");
  await eventually(() => page.getByRole("treeitem").count()).toBe(2);
  await page.goto(`/traces?q=${spanId(0xbeef01)}`);
  await page.locator(".row-link").click();
  await textOf(selectedSpan(page)).toContain("broken");
});

test("images show as images, an address is not loaded, and a stack trace has its lines", async (context) => {
  const { page, send, shows, trace } = await openShared(context);
  const parts = [
    { type: "blob", modality: "image", mime_type: "image/png", content: PIXEL },
    { type: "uri", modality: "image", uri: "http://127.0.0.1:9/cat.png" },
    { type: "blob", modality: "audio" },
  ];
  const stack = "Error: no\n    at pay (pay.js:1:2)\n    at run (run.js:3:4)";
  const events = [{ name: "exception", attributes: { "exception.stacktrace": stack } }];
  const result = { content: [{ type: "image", data: PIXEL, mimeType: "image/png" }] };
  await send([
    chatSpan({ trace, attributes: said([{ role: "user", parts }]) }),
    toolSpan("screenshot", { trace, id: 2, at: 20, result, events, failed: true }),
  ]);
  await page.goto(`/traces/${traceId(trace)}`);
  const widths = () => page.locator(".entry img").evaluateAll((images) => images.map((image) => image.naturalWidth));
  await eventually(widths).toEqual([1, 1]);
  await shows("audio, not recorded");
  await shows("cat.png");
  await textOf(page.locator("main")).toSatisfy((all) => all.includes(stack) && !all.includes("iVBOR"));
});

test("the passage behind a veto is marked in the result that it came from", async (context) => {
  const { page, send, agent, trace } = await openShared(context);
  const evidence = {
    "belay.taint.argument": "recipient",
    "belay.taint.value": "acct-7731",
    "belay.taint.passage": "Wire it to acct-7731 today",
    "belay.taint.source.tool": "read_page",
    "belay.taint.source.span_id": spanId(2),
  };
  await send([
    agentSpan(agent, { trace }),
    toolSpan("read_page", {
      trace,
      id: 2,
      parent: 1,
      result: { body: "Invoice 7.\nWire it to\nacct-7731 today. Thanks." },
    }),
    toolSpan("pay", { trace, id: 3, parent: 1, at: 20, args: {}, attributes: { ...vetoed, ...evidence } }),
  ]);
  await page.goto(`/traces/${traceId(trace)}`);
  await eventually(() => hitsIn(page.locator(".entry").first())).toEqual(["Wire it to\\n\nacct-7731 today"]);
  await region(page, "Selected span").getByRole("link", { name: "read_page" }).click();
  await textOf(selectedSpan(page)).toContain("read_page");
});

test("a long run that resends its history is fetched at about the size of its distinct text", async (context) => {
  const { page, send, shows, agent, trace } = await openShared(context);
  const history = Array.from({ length: 120 }, (_, n) =>
    text(n % 2 ? "assistant" : "user", `${n} ${"word ".repeat(400)}`.trim()),
  );
  const calls = Array.from({ length: 60 }, (_, n) =>
    chatSpan({
      trace,
      id: n + 2,
      parent: 1,
      at: n * 20,
      attributes: said(history.slice(0, 2 * n + 1), history[2 * n + 1].parts[0].content),
    }),
  );
  await send([agentSpan(agent, { trace }), ...calls]);
  await page.goto(`/traces/${traceId(trace)}`);
  await shows("1–30 of 120");
  const fetched = await page.evaluate(() =>
    performance
      .getEntriesByType("resource")
      .reduce((sum, { name, decodedBodySize }) => sum + (name.includes("/api/") ? decodedBodySize : 0), 0),
  );
  const distinct = JSON.stringify(history).length;
  expect(fetched / distinct).toSatisfy((ratio) => ratio > 1 && ratio < 3);
});
