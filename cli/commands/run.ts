import { Command } from "commander";
import { withCollector } from "../support/collector-client.ts";
import { examples } from "../support/options.ts";
import { runTraced } from "../support/traced-run.ts";

export function runCommand(): Command {
  return new Command("run")
    .description("Run an app traced and guarded, then print its traces")
    .argument("<command>")
    .argument("[args...]")
    .passThroughOptions()
    .addHelpText("after", examples("belay run -- node app.js"))
    .action(async (command: string, args: string[]) => {
      const { exitCode } = await withCollector((client) => runTraced(client, { command, args }));
      process.exitCode = exitCode;
    });
}
