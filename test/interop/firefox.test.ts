import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { clientOf, TOKEN } from "../collector/support.ts";
import { sendDay } from "../dashboard/sample-runs.js";
import { serve } from "../support/http.ts";
import { CACHE, installLocked } from "../support/install-apps.ts";
import { startServe } from "../support/process.ts";
import { findProgram, MissingServerError } from "../support/servers.js";
import { orSkip } from "../support/services.ts";
import { tempFolder } from "../support/temp.ts";

const INSTALLED = join(CACHE, "puppeteer-core-24.43.1");

/** Telemetry and updates are off, and whatever else Firefox asks of another host goes to a proxy that refuses it. */
async function offlinePreferences() {
  const { port } = new URL(await serve((_request, _body, response) => response.writeHead(403).end()));
  const proxies = ["http", "ssl"].flatMap((scheme) => [
    [`network.proxy.${scheme}`, "127.0.0.1"],
    [`network.proxy.${scheme}_port`, Number(port)],
  ]);
  return {
    ...Object.fromEntries(proxies),
    "network.proxy.type": 1,
    "network.proxy.failover_direct": false,
    "network.proxy.allow_bypass": false,
    "network.dns.disablePrefetch": true,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": false,
    "network.connectivity-service.enabled": false,
    "app.update.enabled": false,
    "app.normandy.enabled": false,
    "extensions.update.enabled": false,
    "toolkit.telemetry.enabled": false,
    "toolkit.telemetry.unified": false,
    "datareporting.healthreport.uploadEnabled": false,
    "datareporting.policy.dataSubmissionEnabled": false,
  };
}

async function launchFirefox() {
  const executablePath = findProgram("firefox-esr") ?? findProgram("firefox");
  if (!executablePath) throw new MissingServerError("Firefox is not on PATH");
  installLocked(join(import.meta.dirname, "firefox"), INSTALLED);
  const puppeteer = createRequire(join(INSTALLED, "package.json"))("puppeteer-core");
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath,
    extraPrefsFirefox: await offlinePreferences(),
    env: { ...process.env, HOME: tempFolder(), MOZ_CRASHREPORTER_DISABLE: "1" },
    timeout: 120_000,
  });
  onTestFinished(() => browser.close());
  return browser;
}

test("the core pages work in Firefox", async (context) => {
  const [browser, { url }] = await Promise.all([orSkip(context, launchFirefox()), startServe(tempFolder())]);
  const { get } = clientOf(url);
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  const textOf = (selector) =>
    expect.poll(() => page.evaluate((found) => document.querySelector(found)?.textContent ?? "", selector), {
      timeout: 60_000,
      message: selector,
    });
  const click = (selector) => page.locator(selector).click();
  const go = (section) => click(`.sidebar a[href="/${section}"]`);
  await page.setViewport({ width: 1280, height: 800 });

  await page.goto(url);
  await page.locator("input[type=password]").fill(TOKEN);
  await page.keyboard.press("Enter");
  await textOf("main").toContain("No runs yet");
  await sendDay(url, 60);
  await textOf("[aria-label=Runs] strong").toMatch(/^[56]\d$/);
  await textOf("[aria-label=Agents] tbody tr").toContain("billing");

  await go("traces");
  await page.locator(".search input").fill("ACCT-7731 ");
  await click('.row-link[href*="span="]');
  await textOf("[role=treeitem][aria-selected=true]").toContain("read_page");
  await textOf(".span-panel mark.hit").toBe("acct-7731");
  await click('.facts a[href^="/sessions/"]');
  await textOf("[aria-label=Conversation]").toMatch(/Pay invoice.*Vetoed by deny_if/s);

  await go("usage");
  await click("th ::-p-text(Runs)");
  await textOf("th[aria-sort]").toContain("Runs");

  await go("findings");
  await page.locator(".row-action").click({ count: 2 });
  await textOf(".toast").toContain("Resolved 1 finding.");
  expect((await get("/api/findings?status=resolved")).findings).toHaveLength(1);
  await click(".toast ::-p-text(Undo)");
  await textOf(".row-action").toBe("Resolve");

  const ask = { tool: "pay", arguments: '{"amount":500}', reasons: ["large"], timeout_ms: 600_000 };
  await fetch(`${url}/v1/approvals/${crypto.randomUUID()}`, { method: "PUT", body: JSON.stringify(ask) });
  await go("approvals");
  await click("article button.primary:not([aria-disabled=true])");
  await textOf("article").toMatch(/approved/i);

  await page.setViewport({ width: 500, height: 800 });
  await page.goto(`${url}/diff?baseline=agent=support&candidate=agent=billing`);
  await textOf("[aria-label=Changes]").toContain("send_payment");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(500);
  expect(faults).toEqual([]);
});
