import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { TraceSummary } from "../../collector/api-types.ts";
import { ATTR_RUN_ID } from "../../core/attributes.ts";
import { envWithoutOperatorSecrets, shellExitCode } from "../../core/child-process.ts";
import { errorMessage, warn } from "../../core/log.ts";
import { envText } from "../../core/settings.ts";
import type { CollectorClient } from "./collector-client.ts";
import { renderTree } from "./render-tree.ts";

const MAX_TREES = 10;

export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  /** Whether to point the providers' base URLs at proxies, for a program that the preload cannot reach. */
  readonly proxy?: boolean;
}

export interface TracedRun {
  readonly exitCode: number;
  /** Oldest first. */
  readonly traceIds: readonly string[];
}

/** Content is captured only if it stays on this machine, unless the user has said otherwise. */
function staysLocal(collectorUrl: string): boolean {
  const others = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "MIMORI_API_URL"].map(envText);
  const loopback = /^https?:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(\/|$)/;
  return [collectorUrl, ...others].every((url) => url === undefined || loopback.test(url));
}

function appEnvironment(collectorUrl: string, runId: string): NodeJS.ProcessEnv {
  const preload = `--import ${pathToFileURL(join(__dirname, "register.js"))}`;
  return {
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: String(staysLocal(collectorUrl)),
    ...envWithoutOperatorSecrets(),
    NODE_OPTIONS: [preload, envText("NODE_OPTIONS")].filter(Boolean).join(" "),
    OTEL_RESOURCE_ATTRIBUTES: [envText("OTEL_RESOURCE_ATTRIBUTES"), `${ATTR_RUN_ID}=${runId}`]
      .filter(Boolean)
      .join(","),
    BELAY_COLLECTOR_URL: collectorUrl,
  };
}

async function exitCodeOf({ command, args, cwd }: Launch, env: NodeJS.ProcessEnv): Promise<number> {
  const child = spawn(command, args, { cwd, env, stdio: "inherit" });
  // A terminal sends Ctrl-C to the app itself, and a second one would skip its graceful stop.
  const forward = (signal: NodeJS.Signals): unknown =>
    (signal === "SIGINT" && process.stdin.isTTY) || child.kill(signal);
  // An unusable policy ends this process, and the proxies that the app needs with it.
  const stop = (): unknown => child.kill();
  process.on("SIGINT", forward).on("SIGTERM", forward).on("exit", stop);
  try {
    return await shellExitCode(child, command, "exit");
  } finally {
    process.off("SIGINT", forward).off("SIGTERM", forward).off("exit", stop);
  }
}

async function printTrees(client: CollectorClient, runId: string): Promise<string[]> {
  const { traces } = await client.request<{ traces: TraceSummary[] }>(`/api/traces?run=${runId}&limit=${MAX_TREES}`);
  const traceIds = traces.map((trace) => trace.trace_id).reverse();
  for (const traceId of traceIds) {
    const { spans } = await client.trace(traceId);
    console.log(`\nTrace ${traceId}\n${renderTree(spans)}`);
  }
  if (traceIds.length === 0)
    warn('no agent, model or tool call was traced. "belay traces --all" lists any other spans.');
  if (traceIds.length === MAX_TREES)
    console.log(`\nThese are the last ${MAX_TREES} traces. "belay traces" lists more.`);
  return traceIds;
}

/** Runs an app with the preload, and prints its traces once it ends. */
export async function runTraced(client: CollectorClient, launch: Launch): Promise<TracedRun> {
  const runId = randomUUID();
  const env = { ...appEnvironment(client.url, runId), ...launch.env };
  const proxies = launch.proxy ? await (await import("./run-proxies.ts")).startRunProxies(launch.args, env) : undefined;
  const exitCode = await exitCodeOf(launch, { ...env, ...proxies?.env });
  await proxies?.close();
  const traceIds = await printTrees(client, runId).catch((error: unknown) => {
    warn(`cannot show the run: ${errorMessage(error)}`);
    return [];
  });
  return { exitCode, traceIds };
}
