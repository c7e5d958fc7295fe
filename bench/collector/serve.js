/** A real `belay serve` on an empty store, and timed requests to it. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { MissingServerError, startPostgres } from "../../test/support/servers.js";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
export const REPEATS = 7;

/** `call` answers with the body, parsed if it is JSON. A Buffer is sent as it is, and anything else as JSON. */
export function clientOf(url, token) {
  const agent = new Agent({ keepAlive: true });
  async function call(method, path, body, type = "application/json", more = {}) {
    const headers = { authorization: `Bearer ${token}`, "content-type": type, ...more };
    const sending = request(url + path, { agent, method, headers });
    const [response] = await once(sending.end(Buffer.isBuffer(body) ? body : JSON.stringify(body)), "response");
    // A stream of events has no end, so its first one counts.
    if (response.headers["content-type"] === "text/event-stream")
      return once(response, "data").then(() => sending.destroy());
    const answer = await text(response);
    if (response.statusCode >= 400) throw new Error(`${method} ${path} answered ${response.statusCode}: ${answer}`);
    return response.headers["content-type"]?.includes("json") ? JSON.parse(answer) : answer;
  }
  const get = (path) => call("GET", path);
  /** A page of 50 traces, through as many requests as it takes, as the dashboard gets it. */
  async function search(query) {
    const traces = [];
    for (let cursor = ""; cursor !== null && traces.length < 50; ) {
      const page = await get(`/api/traces?${new URLSearchParams({ ...query, cursor, limit: 50 - traces.length })}`);
      traces.push(...page.traces);
      cursor = page.next;
    }
    return traces;
  }
  return { url, token, call, get, search };
}

/**
 * `store` is "sqlite" or "postgres". Without a PostgreSQL to start, `work` is skipped with a message. `build` is the
 * folder of another Belay to run, and `flags` are for Node.
 */
export async function withServe(store, work, { build, flags = [] } = {}) {
  const postgres =
    store === "postgres" &&
    (await startPostgres({ durable: true }).catch((error) => {
      if (!(error instanceof MissingServerError)) throw error;
      console.error(`Skipped PostgreSQL: ${error.message}`);
    }));
  if (postgres === undefined) return;
  const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
  const db = postgres ? postgres.url : join(folder, "traces.db");
  const env = { PATH: process.env.PATH, BELAY_STATE_DIR: folder, BELAY_ADMIN_TOKEN: "benchmark" };
  const args = [
    ...process.execArgv,
    ...flags,
    build ? join(build, "dist", "cli.js") : CLI,
    "serve",
    "--port",
    "0",
    "--db",
    db,
  ];
  const child = spawn(process.execPath, args, { cwd: folder, env, stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  const stop = () => {
    child.kill();
    return closed;
  };
  try {
    const url = String(await Promise.race([once(child.stdout, "data"), closed])).match(/http:\S+/)?.[0];
    if (!url) throw new Error("belay serve did not start");
    await work({ ...clientOf(url, env.BELAY_ADMIN_TOKEN), child, db, stop });
  } finally {
    await stop();
    if (postgres) await postgres.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Peak resident memory and CPU time so far. Without /proc, the present memory stands in for the peak. */
export function usageOf({ pid }) {
  if (!existsSync(`/proc/${pid}`)) return { mb: Number(execFileSync("ps", ["-o", "rss=", "-p", pid])) / 1024 };
  const cpuOf = (folder) => {
    const [user, system] = readFileSync(`${folder}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
    return (Number(user) + Number(system)) * 10;
  };
  const mb = readFileSync(`/proc/${pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/)[1] / 1024;
  return { mb, cpuMs: cpuOf(`/proc/${pid}`), mainMs: cpuOf(`/proc/${pid}/task/${pid}`) };
}

/** `work` is given what `prepare` makes, which is not timed. */
export async function medianMs(work, prepare) {
  const samples = [];
  for (let n = 0; n < REPEATS; n++) {
    const prepared = await prepare?.(n);
    const began = performance.now();
    await work(prepared);
    samples.push(performance.now() - began);
  }
  return Number(samples.sort((a, b) => a - b)[REPEATS >> 1].toFixed(1));
}

/** Resolves once the text index has no whole block left to make. */
export async function untilIndexed({ db }) {
  const isPostgres = db.startsWith("postgres");
  const store = isPostgres ? new (await import("pg")).Client(db) : new (await import("libsql")).default(db);
  await store.connect?.();
  const ask = async (query) => (isPostgres ? (await store.query(query)).rows : store.prepare(query).all())[0].yes;
  // The second is for the first release, whose blocks followed the spans' ids.
  const queries = [
    "select sum(weight) >= 524288 as yes from text_blocks where parts = 0",
    "select (select max(id) from spans) - coalesce((select max(id) from text_blocks), 0) >= 600 as yes",
  ];
  while (await ask(queries[0]).catch(() => ask(queries[1]))) await new Promise((resolve) => setTimeout(resolve, 50));
  await (isPostgres ? store.end() : store.close());
}
