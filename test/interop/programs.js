/** The real OpenTelemetry Collector and Jaeger: the compose file's images, or else built from their Go modules. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { parse } from "yaml";
import { CACHE, ROOT } from "../support/install-apps.ts";
import { containers, findProgram, launch, MissingServerError } from "../support/servers.js";
import { tempFolder } from "../support/temp.ts";

const READY = /Everything is ready/;
const { services } = parse(readFileSync(join(ROOT, "docker-compose.jaeger.yml"), "utf8"));
// With no optimisation they build far sooner.
const QUICK = "-gcflags=all=-N -l -dwarf=false";

export const OTELCOL = {
  name: "otelcol",
  version: "v0.165.0",
  image: services["otel-collector"].image,
  config: join(ROOT, "otel-collector.yaml"),
  main: ".",
  prepare(go) {
    const manifest = join(import.meta.dirname, "otelcol-builder.yaml");
    go(
      "run",
      QUICK,
      `go.opentelemetry.io/collector/cmd/builder@${this.version}`,
      "--skip-compilation",
      "--config",
      manifest,
    );
  },
};

export const JAEGER = {
  name: "jaeger",
  // The module's tag for the release whose image is 2.12.0.
  version: "v1.75.0",
  image: services.jaeger.image,
  config: join(import.meta.dirname, "jaeger.yaml"),
  main: "github.com/jaegertracing/jaeger/cmd/jaeger",
  prepare(go, folder) {
    if (!existsSync(join(folder, "go.mod"))) go("mod", "init", "interop");
    go("get", "-tool", `${this.main}@${this.version}`);
  },
};

function built(program) {
  const folder = join(CACHE, `${program.name}-${program.version}`);
  const binary = join(folder, program.name);
  if (existsSync(binary)) return binary;
  if (!findProgram("go")) throw new MissingServerError("neither a Docker engine nor Go was found");
  console.log(`Building ${program.name} ${program.version} in ${folder}`);
  mkdirSync(folder, { recursive: true });
  const env = { ...process.env, CGO_ENABLED: "0" };
  const go = (...args) => execFileSync("go", args, { cwd: folder, env, stdio: ["ignore", "ignore", "inherit"] });
  program.prepare(go, folder);
  go("build", QUICK, "-ldflags=-s -w", "-o", `${binary}.partial`, program.main);
  renameSync(`${binary}.partial`, binary);
  return binary;
}

async function inContainer(docker, { image, config }, env, dataDir) {
  const container = await new docker.GenericContainer(image)
    .withNetworkMode("host")
    .withUser(String(process.getuid()))
    .withEnvironment(env)
    .withBindMounts([
      { source: config, target: "/config.yaml", mode: "ro" },
      ...(dataDir ? [{ source: dataDir, target: dataDir }] : []),
    ])
    .withCommand(["--config", "/config.yaml"])
    .withWaitStrategy(docker.Wait.forLogMessage(READY))
    .start();
  return () => container.stop({ timeout: 0 });
}

/** Runs a program until the test ends, and answers with a function that kills it sooner. */
export async function startProgram(program, env, dataDir) {
  const docker = await containers();
  const local = () =>
    launch(built(program), ["--config", program.config], {
      folder: tempFolder(),
      ready: READY,
      signal: "SIGKILL",
      env,
    });
  const kill = await (docker ? inContainer(docker, program, env, dataDir) : local());
  onTestFinished(kill);
  return kill;
}
