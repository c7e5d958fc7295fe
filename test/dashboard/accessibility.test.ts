import axe from "axe-core";
import { expect, test } from "vitest";
import { SECTIONS } from "../../collector/dashboard-paths.ts";
import { sendDay } from "./sample-runs.js";
import { useBrowser } from "./support.ts";

const { openDashboard } = useBrowser();

/** Both themes are checked on one load, since they differ only in colours. */
async function violationsOn(page) {
  await page.locator("h1").waitFor();
  await page.waitForFunction(
    () => !document.querySelector("[aria-busy=true]") && document.getAnimations().length === 0,
  );
  await page.evaluate(axe.source);
  const found = [];
  for (const [colorScheme, options] of [
    ["light", {}],
    ["dark", { runOnly: ["color-contrast", "link-in-text-block"] }],
  ]) {
    await page.emulateMedia({ colorScheme });
    // The page takes the theme with its next frame.
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    const { violations } = await page.evaluate(
      (given) => window.axe.run({ ...given, resultTypes: ["violations"] }),
      options,
    );
    for (const { id, nodes } of violations) {
      found.push(`${page.url()} ${colorScheme} ${id}: ${nodes[0].html.slice(0, 150)} ${nodes[0].failureSummary}`);
    }
  }
  return found;
}

test("every page passes axe in both themes, empty and full", { timeout: 600_000 }, async (context) => {
  const { page, url, get, operate } = await openDashboard(context);
  const found = [];
  async function check(...paths) {
    for (const path of paths) {
      await page.goto(`/${path}`);
      found.push(...(await violationsOn(page)));
    }
  }
  await check("", "findings");

  await sendDay(url, 60);
  const ask = { tool: "pay", arguments: '{"amount":500}', reasons: ["large"], timeout_ms: 600_000 };
  const approval = crypto.randomUUID();
  await fetch(`${url}/v1/approvals/${approval}`, { method: "PUT", body: JSON.stringify(ask) });
  await operate("POST", "/api/keys", { name: "production" });
  const [{ trace_id, session_id }] = (await get("/api/traces?has=vetoes")).traces;
  const lists = SECTIONS.map((section) => (section === "rules" ? "rules?q=sql" : section));
  await check("", ...lists, `traces/${trace_id}?q=acct`, `sessions/${session_id}`, `approvals/${approval}`);
  await check("diff?baseline=agent=support&candidate=agent=billing");
  await page.keyboard.press("?");
  await page.getByRole("dialog").waitFor();
  found.push(...(await violationsOn(page)));
  await page.context().clearCookies();
  await check("");
  expect(found).toEqual([]);

  // Text that only the dark theme hides shows that the check can fail, and that it sees both themes.
  await page.locator("h1").evaluate((heading) => heading.style.setProperty("color", "#222"));
  expect(await violationsOn(page)).toEqual([expect.stringContaining("dark color-contrast")]);
});
