import { spawn } from "node:child_process";
import { once } from "node:events";
import Database from "libsql";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { MIGRATIONS } from "../../collector/database/migrations.ts";
import { sharedTexts } from "../../collector/database/shared-texts-migration.ts";
import { TOKEN, traceId, useCollector } from "../collector/support.ts";
import { CLI } from "../support/process.ts";
import { usePostgres } from "../support/services.ts";
import { tempFolder } from "../support/temp.ts";
import { restorePostgres, restoreSqlite } from "./support.ts";

const postgres = usePostgres();
const TURNS = 110;

const STORES = {
  async sqlite() {
    const db = restoreSqlite("collector/sqlite.db.gz");
    const connection = new Database(db);
    onTestFinished(() => connection.close());
    const [{ user_version }] = connection.prepare("PRAGMA user_version").all();
    const run = async (text) => (/^select/i.test(text) ? connection.prepare(text).all() : connection.exec(text));
    return { db, run, version: user_version, setVersion: "PRAGMA user_version =" };
  },
  async postgres(context) {
    const db = await restorePostgres("collector/postgres.sql.gz", await postgres(context));
    const client = new pg.Client(db);
    await client.connect();
    onTestFinished(() => client.end());
    const run = async (text) => (await client.query(text)).rows;
    const [{ version }] = await run("SELECT version FROM belay_migrations");
    return { db, run, version, setVersion: "UPDATE belay_migrations SET version =" };
  },
};

function bodyOf(turn) {
  const said = (_, n) => ({
    role: n % 2 ? "assistant" : "user",
    parts: [{ type: "text", content: `Line ${n}. `.repeat(300) }],
  });
  const attributes = { "user.id": "ann", "gen_ai.input.messages": JSON.stringify(Array.from({ length: turn }, said)) };
  return {
    name: "chat",
    kind: 3,
    startMs: 2e12 + turn,
    endMs: 2e12 + turn,
    status: { code: 0 },
    attributes,
    events: [],
  };
}

test.for([
  ["sqlite", "the first release"],
  ["postgres", "the first release"],
  ["sqlite", "the last version that stored spans whole"],
])("a kill while spans are upgraded loses none: %s, from %s", async ([kind, from], context) => {
  const { db, run, version, setVersion } = await STORES[kind](context);
  if (from !== "the first release") {
    const last = MIGRATIONS.indexOf(sharedTexts);
    for (const migration of MIGRATIONS.slice(version, last)) await run(migration(kind));
    await run(`${setVersion} ${last}`);
  }
  const turns = Array.from({ length: TURNS }, (_, n) => n + 1);
  for (const turn of turns) {
    await run(`INSERT INTO spans (trace, span_id, parent_id, role, covered, resource, body)
      SELECT trace, '${String(turn).padStart(16, "f")}', NULL, 'plain', 0, resource, '${JSON.stringify(bodyOf(turn))}' FROM spans
      WHERE trace = (SELECT id FROM traces WHERE trace_id = '${traceId(4)}') LIMIT 1`);
  }
  const count = async (table) => Number((await run(`SELECT count(*) AS n FROM ${table}`))[0].n);
  const stored = await count("spans");

  const env = { PATH: process.env.PATH, BELAY_STATE_DIR: tempFolder(), BELAY_ADMIN_TOKEN: TOKEN };
  const args = [CLI, "serve", "--port", "0", "--db", db, "--retention-days", "0"];
  const child = spawn(process.execPath, args, { cwd: env.BELAY_STATE_DIR, env });
  onTestFinished(() => child.kill("SIGKILL"));
  child.stderr.on("data", (text) => /upgrading the stored spans: \d+%/.test(text) && child.kill("SIGKILL"));
  await once(child, "close");
  expect([await count("spans"), await count("unmoved_spans")]).not.toContain(0);

  const [{ get, services }] = await Promise.all([useCollector({ db }), kind === "postgres" && useCollector({ db })]);
  expect(await count("spans")).toBe(stored);
  expect((await get(`/api/traces/${traceId(4)}`)).spans.slice(-TURNS)).toMatchObject(turns.map(bodyOf));
  expect((await get("/api/traces?q=line 77.")).traces).toMatchObject([{ hit: "78".padStart(16, "f") }]);
  expect(await services.traces.erase({ user: "ann" })).toEqual({ traces: [traceId(4)] });
});
