/** How long each page of the dashboard takes to open in Chromium. */
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { withSampleCollector } from "../test/dashboard/sample-collector.js";
import { sampleRun, sendSpans } from "../test/dashboard/sample-runs.js";

const LONG_TRACE_SPANS = 5000;
const ROW = "tbody tr";

const { values: options } = parseArgs({
  options: { runs: { type: "string", default: "10000" }, rounds: { type: "string", default: "5" } },
});
const [runs, rounds] = [Number(options.runs), Number(options.rounds)];

/** Runs in the page: the time from the start of navigation until a frame with `selector` in it has been painted. */
function watchFor(selector) {
  window.painted = new Promise((resolve) => {
    const check = () =>
      document.querySelector(selector) ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check);
    requestAnimationFrame(check);
  });
}

async function timeOpening(newPage, path, selector) {
  const page = await newPage({ viewport: { width: 1440, height: 900 } });
  await page.addInitScript(watchFor, selector);
  await page.goto(path, { waitUntil: "commit" });
  await page.waitForSelector(selector);
  const ms = await page.evaluate(() => window.painted);
  await page.close();
  return ms;
}

await withSampleCollector(runs, async ({ url, newPage }) => {
  // The root comes last.
  const long = sampleRun(runs + 1, Date.now() - 7_200_000, LONG_TRACE_SPANS / 2).slice(-LONG_TRACE_SPANS);
  await sendSpans(url, long, "long");
  const pages = {
    Overview: ["/", ".chart"],
    Traces: ["/traces", ROW],
    "Traces, searched": ["/traces?q=acct-7731", ROW],
    Sessions: ["/sessions", ROW],
    Agents: ["/agents", ROW],
    Findings: ["/findings", ROW],
    "Approvals, none waiting": ["/approvals", ".empty"],
    Rules: ["/rules", ROW],
    "Keys, none made": ["/keys", ".empty"],
    "Diff, 100 runs a side": ["/diff?baseline=version=1.4.0&candidate=version=1.5.0", ROW],
    "A short trace": [`/traces/${sampleRun(1, Date.now())[0].traceId}`, ".span-row"],
    [`A trace of ${long.length} spans`]: [`/traces/${long[0].traceId}`, ".span-row"],
  };
  console.log("| Page | Median, ms | Slowest, ms |\n| --- | ---: | ---: |");
  for (const [name, [path, selector]] of Object.entries(pages)) {
    const times = [];
    for (let round = 0; round < rounds; round++) times.push(await timeOpening(newPage, path, selector));
    times.sort((a, b) => a - b);
    console.log(`| ${name} | ${times[rounds >> 1].toFixed(0)} | ${times.at(-1).toFixed(0)} |`);
  }
});
console.log(`
From the start of navigation to the first painted frame with the page's data, in headless Chromium with an empty cache
and no GPU, ${rounds} times a page. "belay serve" holds ${runs} sample runs in SQLite, and shares ${cpus().length} cores
(${cpus()[0].model}) with the browser. Node ${process.version}.`);
