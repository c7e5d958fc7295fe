/** ClickHouse for tests and benchmarks. The engine is 550 MB, so it is installed only when one of them first asks. */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { ClickHouseLogLevel, createClient } from "@clickhouse/client";
import { freePort } from "../../support/servers.js";

const MANIFEST = join(import.meta.dirname, "package.json");
const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "belay-otel-tests");

/** There is no lock file: `chdb` pins its engine, which is another package on each platform. */
function installed() {
  const target = join(CACHE, `chdb-${JSON.parse(readFileSync(MANIFEST)).dependencies.chdb}`);
  if (existsSync(target)) return target;
  console.log("Installing chdb");
  mkdirSync(CACHE, { recursive: true });
  const staging = mkdtempSync(join(CACHE, "staging-"));
  cpSync(MANIFEST, join(staging, "package.json"));
  const flags = ["--prefix", staging, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  execFileSync("npm", ["install", ...flags], { cwd: staging, stdio: ["ignore", "ignore", "inherit"] });
  renameSync(staging, target);
  return target;
}

/** Answers with the server. `crash` kills it, and `restart` starts it again on the same data and port. */
export async function startClickHouse() {
  const [folder, port] = [mkdtempSync(join(tmpdir(), "belay-clickhouse-")), await freePort()];
  const client = createClient({
    url: `http://127.0.0.1:${port}`,
    request_timeout: 3_600_000,
    log: { level: ClickHouseLogLevel.OFF },
  });
  let child;
  const kill = () => child.kill("SIGKILL");
  async function restart() {
    const args = [join(import.meta.dirname, "adapter.js"), installed(), folder, port];
    child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
    const [ready] = await Promise.race([once(child.stdout, "data"), once(child, "exit")]);
    if (!/is ready/.test(ready)) throw new Error("ClickHouse did not start");
  }
  const crash = async () => kill() && (await once(child, "exit"));
  await restart();
  process.once("exit", kill);
  return {
    urlOf: (database) => `clickhouse://127.0.0.1:${port}/${database}`,
    command: (query) => client.command({ query }),
    rows: async (query) => (await client.query({ query, format: "JSONEachRow" })).json(),
    async cpuMs() {
      const { user, system } = await (await fetch(`http://127.0.0.1:${port}/cpu`)).json();
      return (user + system) / 1000;
    },
    crash,
    restart,
    async stop() {
      process.off("exit", kill);
      await Promise.all([client.close(), crash()]);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
