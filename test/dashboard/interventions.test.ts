import { expect, test } from "vitest";
import { agentSpan, feedbackSpan, traceId } from "../collector/support.ts";
import { useOperator } from "./operator.ts";

const { open } = useOperator();
const button = (page, name) => page.getByRole("button", { name, exact: true });
const runOf = (trace, user, tenant) =>
  agentSpan("shop", { trace, session: `chat-${trace}`, attributes: { "user.id": user, "belay.tenant.id": tenant } });
const RUNS = [runOf(1, "ann", "acme"), runOf(2, "ann", "globex")];

test("an approver stops a run's user within their tenant, resumes them, and cannot erase", async (context) => {
  const { page, send, post, shows } = await open(context, { as: "approver" });
  const action = async (tenant) =>
    (await (await post("/v1/guard/tool-call", { tool: "pay", user: { id: "ann" }, tenant })).json()).action;
  await send(RUNS);
  await page.goto(`/traces/${traceId(1)}`);
  await button(page, "Stop…").click();
  expect(await button(page, "Erase…").count()).toBe(0);
  await page.getByLabel("The user ann, in the tenant acme").check();
  await button(page, "Stop").click();
  await shows("Stopped user ann in the tenant acme.");
  expect([await action("acme"), await action("globex")]).toEqual(["deny", "allow"]);

  await page.goto("/stops");
  await shows("By Dana");
  await button(page, "Resume").click();
  await shows("Nothing is stopped");
  expect(await action("acme")).toBe("allow");
  await page.getByLabel("Id or name").fill("ann ");
  await button(page, "Stop").click();
  await button(page, "Resume").waitFor();
  expect(await action("globex")).toBe("deny");
  await page.getByLabel("Id or name").fill("Ann");
  await button(page, "Stop").click();
  await shows("Stopped user Ann. No stored run is that user's, so this may stop nothing. Check its spelling and case.");
});

test("an admin erases a run's user", async (context) => {
  const { page, send, get, shows } = await open(context);
  await send(RUNS);
  await page.goto(`/traces/${traceId(1)}`);
  await button(page, "Erase…").click();
  await page.getByLabel("The user ann, in the tenant acme").check();
  await button(page, "Erase").click();
  await shows("Erased 1 trace and 0 approvals from the collector.");
  expect((await get("/api/traces")).traces.map(({ tenant }) => tenant)).toEqual(["globex"]);
});

test("a viewer filters by feedback, sees it arrive and compares it, and is offered no action", async (context) => {
  const { page, send, shows } = await open(context, { as: "viewer" });
  await send([...RUNS, feedbackSpan({ trace: 1, score: 1 }), feedbackSpan({ trace: 2, score: 0 })]);
  await page.goto("/traces");
  await shows("2 runs");
  await page.getByLabel("Feedback", { exact: true }).selectOption("down");
  await page.getByText("1 run", { exact: true }).waitFor();
  await page.locator("tbody a").first().click();
  await page.getByRole("region", { name: "Feedback" }).waitFor();
  await send([feedbackSpan({ trace: 2, id: 51, score: 0, comment: "<b>Wrong order</b>" })]);
  await shows("<b>Wrong order</b>");
  expect(await page.getByRole("button", { name: /^(Stop|Erase)…/ }).count()).toBe(0);
  await page.goto("/diff?baseline=chat-1&candidate=chat-2");
  await shows("The mean score of thumbs went from 1 (1 score) to 0 (2 scores).");
});
