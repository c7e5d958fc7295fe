/** Real Redis and PostgreSQL servers for tests and benchmarks: in containers, or else from local binaries. */
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";

const DEBIAN_POSTGRES = "/usr/lib/postgresql";
const DOCKER_SOCKETS = ["/var/run/docker.sock", join(homedir(), ".docker", "run", "docker.sock")];
const REDIS_READY = /Ready to accept connections/;
const POSTGRES_READY = /database system is ready to accept connections/;

export class MissingServerError extends Error {}

export function findProgram(name, more = []) {
  return [...process.env.PATH.split(delimiter), ...more].map((folder) => join(folder, name)).find(existsSync);
}

/** Testcontainers, where Docker is set up and its engine answers. BELAY_TEST_SERVERS=local never asks. */
export async function containers() {
  const configured = process.env.DOCKER_HOST || DOCKER_SOCKETS.some(existsSync);
  if (!configured || process.env.BELAY_TEST_SERVERS === "local") return undefined;
  const library = await import("testcontainers");
  return library.getContainerRuntimeClient().then(
    () => library,
    () => undefined,
  );
}

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** Runs a server whose data is in `folder` until it prints `ready`, and answers with the function that stops it. */
export async function launch(program, args, { folder, ready, signal, user, env }) {
  const child = spawn(program, args, { cwd: folder, ...user, env: { ...process.env, LC_ALL: "C", ...env } });
  const kill = () => child.kill(signal);
  process.once("exit", kill);
  const closed = once(child, "close");
  let log = "";
  await new Promise((resolve, reject) => {
    const read = (text) => {
      log = log.slice(-4000) + text;
      if (ready.test(log)) resolve();
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    closed.then(() => reject(new Error(`${program} did not start:\n${log}`)), reject);
  });
  return async () => {
    process.off("exit", kill);
    kill();
    await closed;
    rmSync(folder, { recursive: true, force: true });
  };
}

/** Answers with `{ url, stop }`. With `durable`, each write is on disk before it is confirmed. */
export async function startRedis({ durable = false } = {}) {
  const settings = ["--save", "", "--appendonly", "yes", "--appendfsync", durable ? "always" : "no"];
  const docker = await containers();
  if (docker) {
    const container = await new docker.GenericContainer("redis:7-alpine")
      .withCommand(["redis-server", ...settings])
      .withExposedPorts(6379)
      .withWaitStrategy(docker.Wait.forLogMessage(REDIS_READY))
      .start();
    return { url: `redis://${container.getHost()}:${container.getMappedPort(6379)}`, stop: () => container.stop() };
  }
  const program = findProgram("redis-server");
  if (!program) throw new MissingServerError("neither a Docker engine nor redis-server was found");
  const [port, folder] = [await freePort(), mkdtempSync(join(tmpdir(), "belay-redis-"))];
  const args = ["--port", String(port), "--bind", "127.0.0.1", ...settings];
  const stop = await launch(program, args, { folder, ready: REDIS_READY, signal: "SIGKILL" });
  return { url: `redis://127.0.0.1:${port}`, stop };
}

/** Answers with `{ url, stop }`. With `durable`, each commit is on disk before it is confirmed. */
export async function startPostgres({ durable = false } = {}) {
  const settings = ["-c", `fsync=${durable ? "on" : "off"}`, "-c", "max_connections=200"];
  const docker = await containers();
  if (docker) {
    const container = await new docker.GenericContainer("postgres:15-alpine")
      .withEnvironment({ POSTGRES_HOST_AUTH_METHOD: "trust" })
      .withCommand(["postgres", ...settings])
      .withExposedPorts(5432)
      // The image starts the server once to set it up, and then again.
      .withWaitStrategy(docker.Wait.forLogMessage(POSTGRES_READY, 2))
      .start();
    const url = `postgres://postgres@${container.getHost()}:${container.getMappedPort(5432)}/postgres`;
    return { url, stop: () => container.stop() };
  }
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  const initdb = findProgram(
    "initdb",
    versions.map((version) => join(DEBIAN_POSTGRES, version, "bin")),
  );
  if (!initdb) throw new MissingServerError("neither a Docker engine nor PostgreSQL's initdb was found");
  const folder = mkdtempSync(join(tmpdir(), "belay-postgres-"));
  // PostgreSQL will not run as root.
  const idOf = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  const user = process.getuid?.() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const setup = ["-D", folder, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
  await promisify(execFile)(initdb, setup, { cwd: folder, ...user });
  const port = await freePort();
  const args = ["-D", folder, "-p", String(port), "-h", "127.0.0.1", "-k", "", ...settings];
  const options = { folder, ready: POSTGRES_READY, signal: "SIGQUIT", user };
  const stop = await launch(join(dirname(initdb), "postgres"), args, options);
  return { url: `postgres://postgres@127.0.0.1:${port}/postgres`, stop };
}
