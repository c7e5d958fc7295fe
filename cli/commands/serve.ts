import { Command } from "commander";
import { tokenFile } from "../../collector/access/operator-token.ts";
import type { CollectorOptions } from "../../collector/services.ts";
import { envText } from "../../core/settings.ts";
import { examples, wholeNumber } from "../support/options.ts";

async function serve(options: CollectorOptions): Promise<void> {
  const { startCollector } = await import("../../collector/server.ts");
  const collector = await startCollector(options);
  console.log(`Belay is listening on ${collector.url}`);
  if (!envText("BELAY_ADMIN_TOKEN")) console.log(`The operator token is in ${tokenFile()}`);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void collector.close());
}

export function serveCommand(): Command {
  return new Command("serve")
    .description("Receive traces over OTLP and store them")
    .option("--port <port>", "the port to listen on", wholeNumber, 4318)
    .option("--host <host>", "the address to listen on", "127.0.0.1")
    .option("--db <path>", "the SQLite file (default: in the state folder)")
    .addHelpText("after", examples("belay serve --port 4318 --db ./traces.db"))
    .action(serve);
}
