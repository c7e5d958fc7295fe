/** How long each page of the dashboard takes to open in Chromium, on a store of a million spans. */
import { hash } from "node:crypto";
import { cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { withSampleCollector } from "../test/dashboard/sample-collector.js";
import { sampleRun, sendSpans } from "../test/dashboard/sample-runs.js";
import { CROWD, crowd, times } from "./collector/crowd.js";
import { prose, toJson } from "./collector/load.js";
import { clientOf } from "./collector/serve.js";

const ROW = "tbody tr";
const STEPS = 400;
const SIZES = { desktop: { width: 1440, height: 900 }, phone: { width: 375, height: 800 } };

const { values: options } = parseArgs({
  options: {
    spans: { type: "string", default: "1000000" },
    rounds: { type: "string", default: "3" },
    screenshots: { type: "string" },
  },
});
const [spans, rounds] = [Number(options.spans), Number(options.rounds)];
const scale = Math.min(10, Math.ceil(spans / 100_000));

/** Runs in the page: the time from the start of navigation until a frame with `selector` in it has been painted. */
function watchFor(selector) {
  window.painted = new Promise((resolve) => {
    const check = () =>
      document.querySelector(selector) ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(check);
    requestAnimationFrame(check);
  });
}

async function timeOpening(newPage, path, selector, picture) {
  const page = await newPage({ viewport: SIZES.desktop });
  page.setDefaultTimeout(300_000);
  await page.addInitScript(watchFor, selector);
  await page.goto(path, { waitUntil: "commit" });
  await page.waitForSelector(selector);
  const ms = await page.evaluate(() => window.painted);
  // What the page still loads must not slow the next.
  await page.waitForSelector("[aria-busy=true], .notice:has-text('Reading older')", {
    state: "detached",
    strict: false,
  });
  for (const [name, size] of picture ? Object.entries(SIZES) : []) {
    await page.setViewportSize(size);
    await page.screenshot({ path: `${picture}-${name}.png` });
  }
  await page.close();
  return ms;
}

/** One run whose every model call resends all that came before, with results of 4 KB. */
async function sendResentHistory({ call }) {
  const [traceId, start] = [hash("md5", "resent", "hex"), Date.now() - 3_600_000];
  const span = (n, name, attributes) => {
    const place = { traceId, spanId: hash("md5", `step ${n}`, "hex").slice(16), parentSpanId: traceId.slice(16) };
    return { ...place, name, start: start + n * 500, end: start + n * 500 + 400, code: 0, attributes };
  };
  const history = [{ role: "user", parts: [{ type: "text", content: "Read every page, and sum them up." }] }];
  for (let n = 0; n < STEPS; n += 2) {
    const [id, response] = [`call_${n}`, prose(n, 4000)];
    const asked = { role: "assistant", parts: [{ type: "tool_call", id, name: "read_page", arguments: { page: n } }] };
    const step = [
      span(n, "chat gpt-4o", {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.input_tokens": 500 * (n + 1),
        "gen_ai.input.messages": JSON.stringify(history),
        "gen_ai.output.messages": JSON.stringify([asked]),
      }),
      span(n + 1, "execute_tool read_page", {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "read_page",
        "gen_ai.tool.call.id": id,
        "gen_ai.tool.call.arguments": JSON.stringify({ page: n }),
        "gen_ai.tool.call.result": response,
      }),
    ];
    history.push(asked, { role: "tool", parts: [{ type: "tool_call_response", id, response }] });
    await call("POST", "/v1/traces", toJson(step, { "service.name": "crowd" }));
  }
  return traceId;
}

/** Runs of 5,000 users in 50 tenants, over the last week, until the store holds `spans`. */
async function fill({ url, get }) {
  let n = 2e6;
  for (let left = spans - (await get("/api/stats")).spans; left > 0; ) {
    const batch = times(Math.min(200, Math.ceil(left / 7)), () => {
      const run = sampleRun(++n, Date.now() - 60_000 - ((n * 7919) % 604_800) * 1000);
      const user = (n >> 1) % 5000;
      const owner = Object.entries({ "user.id": `user-${user}`, "belay.tenant.id": `tenant-${user % 50}` });
      run.at(-1).attributes.push(...owner.map(([key, stringValue]) => ({ key, value: { stringValue } })));
      return run;
    }).flat();
    await sendSpans(url, batch, "1.3.0");
    left -= batch.length;
  }
}

const pagesOf = ({ shortTrace, longTrace, resentTrace, sessions: [before, after] }) => ({
  Overview: ["/", `[aria-label=Agents] ${ROW}`],
  "Overview of 7 days": ["/?range=7d", `[aria-label=Users] ${ROW}`],
  Traces: ["/traces", ROW],
  "Traces by cost": ["/traces?sort=cost", ROW],
  "Traces of a user": ["/traces?user=user-7", `${ROW}, .empty`],
  "Traces, common text": ["/traces?q=acct-7731", ROW],
  "Traces, absent text": ["/traces?q=marzipan", ".empty"],
  "A short trace": [`/traces/${shortTrace}`, ".span-row"],
  "A long trace": [`/traces/${longTrace}`, ".span-row"],
  "A trace that resends its history": [`/traces/${resentTrace}`, ".entry"],
  "A search's hit in that trace": [`/traces/${resentTrace}?q=sum+them+up`, "mark.hit"],
  Sessions: ["/sessions", ROW],
  "Sessions by cost": ["/sessions?sort=cost", ROW],
  "A long session": [`/sessions/${before}`, ".entry"],
  Agents: ["/agents", ROW],
  "Usage by user, 7 days": ["/usage?by=user&range=7d", `${ROW}, .empty`],
  Findings: ["/findings", ROW],
  "Findings by severity": ["/findings?sort=severity&severity=high-and-above", ROW],
  Approvals: ["/approvals", "article"],
  Stops: ["/stops", `${ROW}, .empty`],
  Rules: ["/rules", ROW],
  Keys: ["/keys", ROW],
  People: ["/people", `${ROW}, .empty`],
  "Audit log": ["/audit", ROW],
  "Diff, first figures": ["/diff?baseline=version=1.4.0&candidate=version=1.5.0", ROW],
  "Diff, verdict": ["/diff?baseline=version=1.4.0&candidate=version=1.5.0", "main .reasons"],
  "Diff of two long sessions": [`/diff?baseline=${before}&candidate=${after}`, "main .reasons"],
});

await withSampleCollector(0, async ({ url, env, newPage }) => {
  const client = clientOf(url, env.BELAY_ADMIN_TOKEN);
  const stored = { ...(await crowd(client, scale)), resentTrace: await sendResentHistory(client) };
  await fill(client);
  // The text index is built in the background, and a search for absent text takes one request once it is whole.
  for (const deadline = Date.now() + 600_000; Date.now() < deadline; ) {
    if ((await client.get("/api/traces?q=marzipan")).next === null) break;
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
  console.log("| Page | ms |\n| --- | ---: |");
  for (const [name, [path, selector]] of Object.entries(pagesOf(stored))) {
    const picture = options.screenshots && join(options.screenshots, name.replace(/\W+/g, "-"));
    const samples = [];
    for (let round = 0; round < rounds; round++) samples.push(await timeOpening(newPage, path, selector, picture));
    console.log(`| ${name} | ${Math.round(samples.sort((a, b) => a - b)[rounds >> 1])} |`);
  }
  console.log(`
From the start of navigation to the first painted frame with the page's data, in headless Chromium with an empty cache
and no GPU: the median of ${rounds}. "belay serve" on SQLite shares ${cpus().length} cores (${cpus()[0].model}) with the browser.
The store holds ${(await client.get("/api/stats")).spans.toLocaleString("en")} spans: ${scale} times each of ${CROWD};
a trace of ${STEPS} steps that resends its history; and a week of other runs. Node ${process.version}.`);
});
