/** The crash drill at full size, on each durable store: npm run test:crash [-- SEED] */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startPostgres, startRedis } from "../../support/servers.js";
import { drill } from "./drill.js";

const SIZE = { processes: 8, keys: 10_000, kills: 90, seed: Number(process.argv[2] ?? 1) };
const SERVERS = { file: undefined, redis: startRedis, postgres: startPostgres };

const rows = {};
for (const [storage, start] of Object.entries(SERVERS)) {
  const server = await start?.({ durable: true });
  const folder = mkdtempSync(join(tmpdir(), "belay-crash-"));
  try {
    const address = server && { [storage === "redis" ? "url" : "dsn"]: server.url };
    const { faults, ...counts } = await drill({ folder, storage: { storage, ...address }, ...SIZE });
    rows[storage] = { ...counts, ...faults };
    if (Object.values(faults).some(Boolean)) process.exitCode = 1;
  } finally {
    await server?.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}
console.log(SIZE);
console.table(rows);
