import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { launchBrowser } from "./browser.js";
import { sendDay } from "./sample-runs.js";

export const CLI = join(process.env.BELAY_TEST_PACKAGE ?? join(import.meta.dirname, "..", ".."), "dist", "cli.js");

/** A `belay serve` on an empty store. `env` points the command line at it. */
export async function startSampleCollector(token) {
  const folder = mkdtempSync(join(tmpdir(), "belay-dashboard-"));
  const own = { BELAY_STATE_DIR: folder, BELAY_ADMIN_TOKEN: token };
  const server = spawn(process.execPath, [CLI, "serve", "--port", "0"], {
    cwd: folder,
    env: own,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(server, "close");
  async function stop() {
    server.kill();
    await closed;
    rmSync(folder, { recursive: true });
  }
  const [line] = await Promise.race([once(createInterface(server.stdout), "line"), closed]);
  const url = String(line).match(/http:\S+/)?.[0];
  if (url) return { url, env: { ...own, BELAY_COLLECTOR_URL: url }, stop };
  await stop();
  throw new Error("belay serve did not start");
}

/**
 * Calls `work` with a `belay serve` that holds a day of sample runs. `newPage(options)` opens a page that is logged in,
 * with an empty cache.
 */
export async function withSampleCollector(runs, work) {
  const token = randomUUID();
  const { url, env, stop } = await startSampleCollector(token);
  let browser;
  try {
    browser = await launchBrowser();
    await sendDay(url, runs);
    async function newPage(options) {
      const page = await browser.newPage({ baseURL: url, ...options });
      await page.request.post("/api/login", { data: { token } });
      return page;
    }
    await work({ url, env, newPage });
  } finally {
    await browser?.close();
    await stop();
  }
}
