import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { Command } from "commander";
import { envText } from "../../core/settings.ts";
import { examples, httpAddress, wholeNumber } from "../support/options.ts";

/** Under the 30 seconds that Kubernetes gives a pod to stop. */
const GRACE_MS = 25_000;

interface Options {
  upstream: URL;
  port: number;
  host: string;
  policy?: string;
}

function boundHeap(): void {
  // From Node 22, many open streams make V8 grow its young generation to about 130 MB, which saves the proxy no CPU.
  const isChosen = /semi.space/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`);
  if (Number.parseInt(process.versions.node, 10) >= 22 && !isChosen) setFlagsFromString("--semi-space-growth-factor=1");
  // The old one grows to four times what is in use before it is collected.
  setFlagsFromString("--heap-growing-percent=50");
}

async function proxy({ policy, ...options }: Options): Promise<void> {
  const { upstream } = options;
  if (upstream.username || upstream.password || upstream.search)
    throw new Error("give --upstream with no credentials and no query. Each caller sends its own.");
  if (policy) process.env.BELAY_CONFIG = policy;
  const { proxyRuntime, startProxy } = await import("../../gateway/proxy/index.ts");
  const runtime = proxyRuntime();
  boundHeap();
  const { url, close } = await startProxy({ ...options, runtime: () => runtime, key: envText("BELAY_INGEST_KEY") });
  const stopSignal = (): Promise<unknown> => Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  const stopped = stopSignal();
  console.log(`Belay is listening on ${url}, in ${runtime.enforcement.mode} mode, for ${upstream.href}`);
  await stopped;
  await Promise.race([close(GRACE_MS), stopSignal()]);
  process.exit();
}

export function proxyCommand(): Command {
  return new Command("proxy")
    .description("Stand in front of a model's API, tracing its requests and withholding denied tool calls")
    .requiredOption("--upstream <url>", "the API's address", httpAddress)
    .option("--port <port>", "the port to listen on", wholeNumber, 4321)
    .option("--host <host>", "the address to listen on; any but loopback needs BELAY_INGEST_KEY", "127.0.0.1")
    .option("--policy <file>", "the policy file (default: BELAY_CONFIG, or belay.yaml here)")
    .addHelpText("after", examples("belay proxy --upstream https://api.openai.com"))
    .action(proxy);
}
