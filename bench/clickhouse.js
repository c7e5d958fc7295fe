/**
 * Times the collector's queries on ClickHouse. One run is sent through the collector, and the engine makes the others
 * from its rows: 10 spans and a text of 100 words each, over 30 days, for 20 agents, 50,000 users and sessions of 5 runs.
 *
 * node bench/clickhouse.js [spans, 10,000,000 by default]
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startClickHouse } from "../test/interop/clickhouse/server.js";
import { freePort } from "../test/support/servers.js";
import { prose } from "./collector/load.js";

const RUNS = Number(process.argv[2] ?? 10_000_000) / 10;
const [DAYS, DAY_MS, REPEATS, NOW] = [30, 86_400_000, 5, Date.now()];
const TOKEN = "operator-token-for-the-benchmark";
const WORDS = [
  ...new Set(
    prose(1, 20_000)
      .toLowerCase()
      .match(/[a-z]+/g),
  ),
];

const hex = (digits, ...parts) => `substring(lower(hex(sipHash128(${parts}))), 1, ${digits})`;
const words = (count, ...parts) =>
  `arrayStringConcat(arrayMap(w -> ${JSON.stringify(WORDS).replaceAll('"', "'")}[1 + cityHash64(w, ${parts}) % ${WORDS.length}], range(${count})), ' ')`;
const START = `toInt64(${(NOW - DAYS * DAY_MS) * 1000} + n * ${Math.floor((DAYS * DAY_MS * 1000) / RUNS)})`;
const [DAY, HOUR] = [DAY_MS, 3_600_000].map((ms) => `toUInt32(intDiv(${START}, ${ms * 1000}))`);
const [TRACE, USER] = [hex(32, "n"), "'user-' || toString(intDiv(n, 5) % 50000)"];
const [AGENT, SESSION] = ["'agent-' || toString(intDiv(n, 5) % 20)", "'session-' || toString(intDiv(n, 5))"];
const DIGEST = hex(22, "n, 0");
const PAGE = `${words(100, "n, 0")} || if(n % 10 = 0, ' overdue', '') || if(n % 1000 = 0, ' chargeback', '') || ' order ' || toString(n) || ' arrived'`;

function sampleRun() {
  const pairs = (fields) => Object.entries(fields).map(([key, value]) => ({ key, value: { stringValue: `${value}` } }));
  const kinds = [
    { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look_up" },
    { "gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o-mini", "gen_ai.usage.input_tokens": 900 },
  ];
  const spans = Array.from({ length: 10 }, (_, n) => ({
    traceId: "a".repeat(32),
    spanId: `${n + 1}`.padStart(16, "0"),
    parentSpanId: n ? "1".padStart(16, "0") : undefined,
    name: "step",
    startTimeUnixNano: `${NOW + n}000000`,
    endTimeUnixNano: `${NOW + 900}000000`,
    attributes: pairs(n ? kinds[n % 2] : { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "sample" }),
  }));
  return { resourceSpans: [{ scopeSpans: [{ spans }] }] };
}

async function fill(server) {
  for (const table of ["spans", "traces"]) {
    await server.command(`CREATE TABLE belay.sample_${table} ENGINE = Memory AS SELECT * FROM belay.${table}`);
  }
  for (let first = 0, count = Math.ceil(RUNS / DAYS); first < RUNS; first += count) {
    const runs = `(SELECT number AS n FROM numbers(${first}, ${Math.min(count, RUNS - first)})) AS runs`;
    const insert = (table, select) =>
      server.command(`INSERT INTO belay.${table} ${select} SETTINGS prefer_column_name_to_alias = 1`);
    const copies = (table, changes) =>
      insert(table, `SELECT * EXCEPT n REPLACE (${changes}) FROM (SELECT * FROM ${runs}, belay.sample_${table})`);
    const labels = `${TRACE} AS trace_id, ${START} AS start_us, intDiv(${START}, 1000) AS received_ms,
      ${USER} AS user_id, 'tenant-' || toString(intDiv(n, 5) % 100) AS tenant, ${SESSION} AS session`;
    await copies(
      "spans",
      `${labels}, ${DAY} AS day, [${HOUR}] AS hours, ${hex(16, "n, span_id")} AS span_id,
      ${hex(16, "n, span_id")} || ' ' || ${words(3, "n, span_id")} AS content`,
    );
    await copies(
      "traces",
      `${labels}, ${HOUR} AS hour, ${AGENT} AS agent, ${hex(32, AGENT)} AS agent_id,
      reinterpretAsUUID(sipHash128(${SESSION})) AS session_id, intDiv(${START}, 1000) AS opened_ms,
      ${START} + cityHash64(n, 1) % 60000000 AS end_us, cityHash64(n, 1) % 60000000 AS micros,
      cityHash64(n, 2) % 50000000 AS nano_usd, cityHash64(n, 3) % 20000 AS input_tokens, cityHash64(n, 4) % 50 = 0 AS errors`,
    );
    await insert("texts", `SELECT ${DAY}, ${DIGEST}, ${PAGE} AS page, [], page FROM ${runs}`);
    await insert("text_uses", `SELECT ${DAY}, ${DIGEST}, ${TRACE}, ${hex(16, "n, 0")}, ${START} FROM ${runs}`);
  }
  const merging = async () => (await server.rows("SELECT 1 FROM system.merges")).length > 0;
  while (await merging()) await new Promise((resolve) => setTimeout(resolve, 1000));
}

async function measure(server, get) {
  const [{ trace_id, session_id }] = (await get("/api/traces?user=user-7")).traces;
  const month = `from=${NOW - DAYS * DAY_MS}`;
  const searches = ["invoice", "overdue", "chargeback", "order 1001 arrived", "marzipan"];
  const paths = [
    ...["", "agent=agent-3&has=errors", "user=user-7", "tenant=tenant-7&sort=cost", "sort=cost", "tool=absent"].map(
      (query) => `/api/traces?${query}`,
    ),
    ...searches.map((text) => `/api/traces?q=${text}`),
    `/api/traces/${trace_id}`,
    ...["/api/sessions", "/api/sessions?sort=cost", `/api/sessions/${session_id}`, "/api/agents", "/api/stats"],
    ...["/api/overview", `/api/overview?${month}`],
    ...["agent", "model", "user", "tenant"].map((by) => `/api/totals?by=${by}&${month}`),
  ];
  const rows = [];
  for (const path of paths) {
    const times = [];
    const cpuBefore = await server.cpuMs();
    let answer;
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      const start = performance.now();
      answer = await get(path);
      times.push(performance.now() - start);
    }
    const found = (answer.rows ?? answer.sessions ?? answer.agents ?? answer.traces)?.length;
    const cpu = Math.round(((await server.cpuMs()) - cpuBefore) / REPEATS);
    rows.push({
      path,
      found,
      "engine CPU ms": cpu,
      "median ms": Math.round(times.sort((a, b) => a - b)[Math.floor(REPEATS / 2)]),
    });
  }
  console.table(rows);
  console.table(
    await server.rows(`SELECT table, sum(rows) AS rows, count() AS parts, round(sum(bytes_on_disk) / 1e6) AS MB
      FROM system.parts WHERE database = 'belay' AND active GROUP BY table ORDER BY table`),
  );
}

const [server, folder, port] = [await startClickHouse(), mkdtempSync(join(tmpdir(), "belay-bench-")), await freePort()];
const cli = join(import.meta.dirname, "..", "dist", "cli.js");
const args = ["serve", "--port", port, "--traces", server.urlOf("belay"), "--retention-days", "0"];
const env = { ...process.env, BELAY_ADMIN_TOKEN: TOKEN, BELAY_STATE_DIR: folder, BELAY_DB: "" };
const collector = spawn(process.execPath, [cli, ...args], { cwd: folder, env, stdio: ["ignore", "pipe", "inherit"] });
async function request(path, body) {
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  const response = await fetch(`http://127.0.0.1:${port}${path}`, { method: body && "POST", headers, body });
  if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
  return response.json();
}
try {
  await once(collector.stdout, "data");
  await request("/v1/traces", JSON.stringify(sampleRun()));
  await fill(server);
  await measure(server, request);
} finally {
  collector.kill("SIGKILL");
  await server.stop();
  rmSync(folder, { recursive: true, force: true });
}
