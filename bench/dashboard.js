/** How long each page of the dashboard takes to open in Chromium, at a usual size and at ten times that. */
import { cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { withSampleCollector } from "../test/dashboard/sample-collector.js";
import { CROWD, crowd } from "./collector/crowd.js";
import { clientOf } from "./collector/serve.js";

const ROW = "tbody tr";

const { values: options } = parseArgs({
  options: { rounds: { type: "string", default: "3" }, screenshots: { type: "string" } },
});
const rounds = Number(options.rounds);

/** Runs in the page: the time from the start of navigation until a frame with `selector` in it has been painted. */
function watchFor(selector) {
  window.painted = new Promise((resolve) => {
    const check = () =>
      document.querySelector(selector) ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check);
    requestAnimationFrame(check);
  });
}

async function timeOpening(newPage, path, selector, picture) {
  const page = await newPage({ viewport: { width: 1440, height: 900 } });
  await page.addInitScript(watchFor, selector);
  await page.goto(path, { waitUntil: "commit" });
  await page.waitForSelector(selector);
  const ms = await page.evaluate(() => window.painted);
  if (picture) await page.screenshot({ path: picture });
  await page.close();
  return ms;
}

const pagesOf = ({ shortTrace, longTrace, sessions: [before, after] }) => ({
  Overview: ["/", ".chart"],
  Traces: ["/traces", ROW],
  "Traces, common text": ["/traces?q=acct-7731", ROW],
  "Traces, absent text": ["/traces?q=marzipan", ".empty"],
  "A short trace": [`/traces/${shortTrace}`, ".span-row"],
  "A long trace": [`/traces/${longTrace}`, ".span-row"],
  Sessions: ["/sessions", ROW],
  "A long session": [`/sessions/${before}`, ROW],
  Agents: ["/agents", ROW],
  Findings: ["/findings", ROW],
  Approvals: ["/approvals", "article"],
  Rules: ["/rules", ROW],
  Keys: ["/keys", ROW],
  "Diff of two versions": ["/diff?baseline=version=1.4.0&candidate=version=1.5.0", ROW],
  "Diff of two long sessions": [`/diff?baseline=${before}&candidate=${after}&limit=10000`, ROW],
});

const medians = {};
for (const scale of [1, 10]) {
  await withSampleCollector(0, async ({ url, env, newPage }) => {
    const stored = await crowd(clientOf(url, env.BELAY_ADMIN_TOKEN), scale);
    for (const [name, [path, selector]] of Object.entries(pagesOf(stored))) {
      const picture = options.screenshots && join(options.screenshots, `${name.replace(/\W+/g, "-")}-${scale}.png`);
      const times = [];
      for (let round = 0; round < rounds; round++) times.push(await timeOpening(newPage, path, selector, picture));
      medians[name] = [...(medians[name] ?? []), Math.round(times.sort((a, b) => a - b)[rounds >> 1])];
    }
  });
}
console.log("| Page | Usual, ms | Ten times, ms |\n| --- | ---: | ---: |");
for (const [name, [usual, large]] of Object.entries(medians)) console.log(`| ${name} | ${usual} | ${large} |`);
console.log(`
From the start of navigation to the first painted frame with the page's data, in headless Chromium with an empty cache
and no GPU: the median of ${rounds}. "belay serve" on SQLite shares ${cpus().length} cores (${cpus()[0].model}) with the browser.
The usual store holds ${CROWD}. The larger has ten times each. Node ${process.version}.`);
