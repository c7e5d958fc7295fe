import { expect, test } from "vitest";
import { agentSpan, chatSpan, messages } from "../collector/support.ts";
import { useOperator } from "./operator.ts";
import { button, eventually, region, rowsOf, textOf } from "./support.ts";

const { open } = useOperator();
const card = (page, tool) => page.getByRole("article", { name: tool, exact: true });

async function centreOf(locator) {
  await locator.click({ trial: true });
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

test("a held call shows every digit, invisible characters, and Hebrew in its own direction", async (context) => {
  const { page, hold } = await open(context);
  const memo = "A-100 מעביר אל B-200";
  await hold({
    args: `{"account": 12345678901234567891, "rate": 0.10000000000000000001, "to": "a\\u200db\u200ec\u00add", "memo": "${memo}"}`,
    tool: "pay\u200b",
    user_id: "u\u202e42",
  });
  await page.goto("/approvals/");
  const held = page.getByRole("article");
  await textOf(held).toMatch(
    /payU\+200B.*12345678901234567891.*0\.10000000000000000001.*aU\+200DbU\+200EcU\+00ADd.*uU\+202E42/s,
  );
  expect(await held.getByText(memo).evaluate((text) => getComputedStyle(text).direction)).toBe("rtl");
});

test("a held call shows its own user's conversation, and whether anyone waits", async (context) => {
  const { page, hold, send, post } = await open(context);
  const turn = (trace, user, text) => [
    agentSpan("shop", { trace, at: trace * 1000, session: "thread", attributes: { "user.id": user } }),
    chatSpan({
      trace,
      id: 2,
      parent: 1,
      at: trace * 1000,
      attributes: { "gen_ai.input.messages": messages("user", text) },
    }),
  ];
  await send([...turn(1, "u_42", "Refund my kettle."), ...turn(2, "u_7", "Another user's words.")]);
  const id = await hold({ session_id: "thread", user_id: "u_42" });
  await page.goto(`/approvals/${id}`);
  await textOf(card(page, "pay")).toMatch(/u_42.*Still waiting.*Refund my kettle/s);
  await send(turn(3, "u_42", "No, I will keep it."));
  await post(`/v1/approvals/${id}/leave`);
  await textOf(card(page, "pay")).toMatch(/Not waiting.*Refund my kettle.*I will keep it/s);
  expect(await card(page, "pay").innerText()).not.toContain("Another user");
});

test("settled calls make way, and a click never lands on a call that has just taken another's place", async (context) => {
  const { page, hold, operate, get } = await open(context, { viewport: { width: 1280, height: 900 } });
  const statuses = async () => (await get("/api/approvals?status=all")).approvals.map(({ status }) => status).reverse();
  for (const tool of ["first", "second"]) await hold({ tool });
  await page.goto("/approvals");
  const place = await centreOf(button(card(page, "first"), "Approve"));
  // Clicks in the very frame in which the second card reaches the first one's place.
  const clicked = page.evaluate(async ([x, y]) => {
    const target = () => document.elementFromPoint(x, y).closest("[aria-label=second] button");
    while (!target()) await new Promise(requestAnimationFrame);
    target().click();
  }, place);
  await page.mouse.dblclick(...place);
  await clicked;
  expect(await centreOf(button(card(page, "second"), "Approve"))).toEqual(place);
  expect(await statuses()).toEqual(["approved", "pending"]);

  // A call that someone else decides stays while the pointer is on one below it.
  const third = await hold({ tool: "third" });
  const below = await centreOf(button(card(page, "third"), "Deny"));
  await operate("POST", `/api/approvals/${(await get("/api/approvals")).approvals[1].id}/deny`);
  await textOf(card(page, "second")).toContain("Decided by operator");
  await page.waitForTimeout(2000);
  await page.mouse.click(...below);
  await eventually(async () => (await get(`/api/approvals/${third}`)).status).toBe("denied");

  await page.mouse.move(0, 0);
  await hold({ tool: "fourth" });
  await eventually(() => page.locator("article h2").allInnerTexts()).toEqual(["fourth"]);
});

test("the history has arguments and times, is searched, and has older pages", async (context) => {
  const { page, hold, operate } = await open(context);
  for (let order = 0; order < 52; order++) {
    const id = await hold({ args: `{"order": "A-${order}", "city": "${order ? "Bonn" : "M\\u00fcnchen"}"}` });
    await operate("POST", `/api/approvals/${id}/${order === 7 ? "deny" : "approve"}`, {
      note: order === 7 ? "won’t pay" : "",
    });
  }
  await page.goto("/approvals");
  const history = region(page, "History");
  await eventually(() => rowsOf(history)).toHaveLength(50);
  await page.getByRole("link", { name: "Older" }).click();
  await eventually(() => rowsOf(history)).toEqual([
    expect.stringContaining("A-1"),
    expect.stringMatching(/A-0.*München.*\d:\d\d.*\d:\d\d/s),
  ]);
  for (const [words, order] of [
    ["MÜNCHEN ", "A-0"],
    ["won't bonn", "A-7"],
  ]) {
    await page.getByRole("searchbox").fill(words);
    await eventually(() => rowsOf(history)).toEqual([expect.stringContaining(order)]);
  }
  await history.getByRole("link", { name: "pay" }).click();
  await textOf(card(page, "pay")).toContain("Decided by operator: won’t pay");
});

test("a click that an expired login cost is reported, and its note is kept", async (context) => {
  const { page, hold, token, get } = await open(context, { as: "approver", allowed: /401/ });
  const id = await hold();
  await page.goto("/approvals");
  await page.getByLabel("Note").fill("Checked by phone");
  await button(page, "Approve").click({ trial: true });
  await page.context().clearCookies();
  await page.locator("article .primary").evaluateAll(([approve]) => approve?.click());
  await textOf(page.getByRole("alert")).toContain("your last action was not done");
  expect((await get(`/api/approvals/${id}`)).status).toBe("pending");
  await page.getByLabel("Operator token").fill(token);
  await page.keyboard.press("Enter");
  await button(page, "Approve").click();
  await eventually(() => get(`/api/approvals/${id}`)).toMatchObject({ decided_by: "Dana", note: "Checked by phone" });
});

test.for([
  ["approvals", "No call is waiting", /api\/(?!dashboard\/login)/],
  ["keys", "No keys yet", /api\//],
])("%s mends by itself after an outage, on an empty store", async ([path, text, broken], context) => {
  const { page, shows } = await open(context, { allowed: /ERR_FAILED/ });
  await page.route(broken, (route) => route.abort());
  await page.goto(`/${path}`);
  await shows("does not answer");
  await page.unroute(broken);
  await shows(text);
  await eventually(() => page.getByRole("alert").count()).toBe(0);
});
