/** What a ledgered call costs on each store, beside two bare durable writes, as the ledger grows. */
import { randomBytes, randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createClient } from "@redis/client";
import Database from "libsql";
import pg from "pg";
import { MissingServerError, startPostgres, startRedis } from "../test/support/servers.js";

const { values: options } = parseArgs({
  options: { sizes: { type: "string", default: "1000,1000000" }, calls: { type: "string", default: "1000" } },
});
const [SIZES, CALLS] = [options.sizes.split(",").map(Number), Number(options.calls)];
const BLOCK = 25;
const WARM_UP_CALLS = 8000;
/** On a slow disk a measurement ends early, with fewer blocks. */
const MAX_MEASURE_MS = 5000;
const FILL_BATCH = 20_000;

const folder = mkdtempSync(join(tmpdir(), "belay-bench-"));
Object.assign(process.env, { OTEL_SDK_DISABLED: "true", BELAY_STATE_DIR: folder });
const { loadPolicy, tool } = await import("belay-otel");

const newKey = () => randomBytes(16).toString("hex");
/** About the size of a real entry. */
const VALUE = JSON.stringify({ format: 1, value: { status: "completed", padding: "x".repeat(400) } });

/** Each answers with the policy's keys, one bare durable write, and a way to add entries in bulk. */
const STORES = {
  memory() {
    const map = new Map();
    return { keys: {}, write: (key) => map.set(key, VALUE) };
  },
  file() {
    const path = join(folder, "ledger.db");
    const database = new Database(path);
    database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -200000");
    database.exec("CREATE TABLE bare (key TEXT PRIMARY KEY, value TEXT)");
    const insert = database.prepare("INSERT INTO bare VALUES (?, ?)");
    const rows = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
      INSERT INTO belay_records SELECT 'action', lower(hex(randomblob(16))), 'stamp', ?2, NULL FROM n`;
    return {
      keys: { path },
      write: (key) => insert.run([key, VALUE]),
      fill(count) {
        database.prepare(rows).run([count, VALUE]);
        database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
      },
      stop: () => database.close(),
    };
  },
  async redis() {
    const { url, stop } = await startRedis({ durable: true });
    const client = await createClient({ url, RESP: 2, commandOptions: { timeout: undefined } }).connect();
    const script = "for i = 1, ARGV[1] do redis.call('SET', 'belay:action:' .. ARGV[2] .. i, ARGV[3]) end";
    // A rewrite of the log, set off by the bulk fill, would compete with the timed calls.
    await client.sendCommand(["CONFIG", "SET", "auto-aof-rewrite-percentage", "0"]);
    return {
      keys: { url },
      write: (key) => client.sendCommand(["SET", key, VALUE]),
      async fill(count) {
        for (let left = count; left > 0; left -= FILL_BATCH) {
          await client.sendCommand([
            "EVAL",
            script,
            "0",
            String(Math.min(left, FILL_BATCH)),
            newKey(),
            `stamp ${VALUE}`,
          ]);
        }
      },
      stop: () => client.close().then(stop),
    };
  },
  async postgres() {
    const { url, stop } = await startPostgres({ durable: true });
    const client = new pg.Client(url);
    await client.connect();
    await client.query("CREATE TABLE bare (key text PRIMARY KEY, value text)");
    const rows = `INSERT INTO belay_records
      SELECT 'action', md5(random()::text || i), 'stamp', $2 FROM generate_series(1, $1::integer) AS i`;
    return {
      keys: { dsn: url },
      write: (key) => client.query("INSERT INTO bare VALUES ($1, $2)", [key, VALUE]),
      fill: (count) => client.query(rows, [count, VALUE]).then(() => client.query("CHECKPOINT")),
      stop: () => client.end().then(stop),
    };
  },
};

const [ledgered, plain] = ["send_payment", "quote"].map((name) =>
  tool(name, async ({ invoice }) => ({ invoice, ok: true })),
);
const payment = () => ({ invoice: randomUUID(), recipient: "ACCT-7731", amount: 120 });

/** The median of each kind's blocks, in µs a call. The kinds take turns, so that all meet the same noise. */
async function measure(kinds) {
  const blocks = kinds.map(() => []);
  const deadline = performance.now() + MAX_MEASURE_MS;
  for (let done = 0; done < CALLS && performance.now() < deadline; done += BLOCK) {
    for (const [index, work] of kinds.entries()) {
      const began = performance.now();
      for (let call = 0; call < BLOCK; call++) await work();
      blocks[index].push(((performance.now() - began) * 1000) / BLOCK);
    }
  }
  return blocks.map((times) => times.sort((a, b) => a - b)[times.length >> 1]);
}

async function benchmark(storage, store) {
  loadPolicy(
    JSON.stringify({ action_ledger: { storage, ...store.keys }, tools: { send_payment: { id_from: "invoice" } } }),
  );
  const twoWrites = async () => [await store.write(newKey()), await store.write(newKey())];
  let entries = 0;
  const pay = () => {
    entries++;
    return ledgered(payment());
  };
  const kinds = [pay, () => plain(payment()), twoWrites];
  if (storage === "memory") for (let call = 0; call < WARM_UP_CALLS; call++) await kinds[0]();
  // Warms the driver up, and makes the first entries.
  await measure(kinds);
  for (const size of store.fill ? SIZES : SIZES.slice(0, 1)) {
    if (size > entries) await store.fill?.(size - entries);
    entries = Math.max(entries, size);
    const [call, unledgered, bare] = await measure(kinds);
    const added = call - unledgered;
    const against = store.fill ? [bare.toFixed(0), (added / bare).toFixed(2)] : ["not durable", ""];
    console.log(
      `| ${[storage, size.toLocaleString("en"), call.toFixed(0), added.toFixed(0), ...against].join(" | ")} |`,
    );
  }
}

console.log(
  "| Store | Entries | Ledgered call (µs) | Of which the ledger (µs) | Two bare writes (µs) | Ledger / bare |",
);
console.log("|---|---|---|---|---|---|");
try {
  for (const [storage, open] of Object.entries(STORES)) {
    try {
      const store = await open();
      await benchmark(storage, store).finally(store.stop);
    } catch (error) {
      if (!(error instanceof MissingServerError)) throw error;
      console.log(`| ${storage} | skipped: ${error.message} |`);
    }
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
console.log(`
Method: up to ${CALLS} calls in a row through tool(), each with a new business key, after a warm-up; the median of blocks of ${BLOCK}. The ledger's
part is that less the same call unledgered. A bare write inserts ${VALUE.length} bytes through the same driver, into a small table
of the same database. Each commit is synced to disk (SQLite synchronous=FULL, Redis appendfsync always, PostgreSQL fsync=on),
and the servers are on loopback. Entries are added in bulk between measurements. Export is off. Node ${process.version}.`);
