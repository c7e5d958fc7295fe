import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { Command, Option } from "commander";
import { policyFilesIn, searchPolicyFile } from "../../policy/find.ts";
import { runsOnBun } from "../../sdk/doctor/launch.ts";
import { addBunPreload } from "../support/bun-preload.ts";
import { withCollector } from "../support/collector-client.ts";
import { printJson } from "../support/format.ts";
import { examples } from "../support/options.ts";
import { TEMPLATES } from "../support/policy-templates.ts";
import { DEFAULT_RUN_LIMIT, readRuns, SELECTOR_HELP } from "../support/stored-runs.ts";

const DEFAULT_FILE = "belay.yaml";
const SCHEMA_FILE = "node_modules/belay-otel/dist/belay.schema.json";

interface Options {
  output?: string;
  minimal?: boolean;
  full?: boolean;
  force?: boolean;
  schema?: boolean;
  fromTraces?: string | true;
}

function writePolicy(policy: string, { output: named, force }: Options): void {
  const usual = policyFilesIn(".")[0] ?? DEFAULT_FILE;
  const output = named ?? usual;
  const file = resolve(output);
  const schema = relative(dirname(file), SCHEMA_FILE).replaceAll(sep, "/");
  // A new file here would take the place of one further up.
  const above = !named && !force && policyFilesIn(".").length === 0 && searchPolicyFile([process.cwd()]);
  if (above) throw new Error(`${above} already applies here. Edit it, or pass --force to give this folder its own.`);
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(file, `# yaml-language-server: $schema=${schema}\n${policy}`, { flag: force ? "w" : "wx" });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    throw new Error(`${output} already exists. Pass --force to replace it, or -o to write another file.`);
  }
  const setting = file === resolve(usual) ? "" : `BELAY_CONFIG=${output} `;
  const onBun = runsOnBun(".");
  if (onBun) addBunPreload();
  const program = onBun ? "bun" : "node --import belay-otel/register";
  console.log(`Wrote ${output}. Run your app with:\n  ${setting}${program} app.js`);
}

async function draft(runs: string | true): Promise<string> {
  const { draftPolicy } = await import("../../collector/analysis/draft.ts");
  return withCollector((client) => draftPolicy(readRuns(client, runs === true ? undefined : runs, DEFAULT_RUN_LIMIT)));
}

async function init(options: Options): Promise<void> {
  if (options.schema) {
    const { policyJsonSchema } = await import("../../policy/json-schema.ts");
    return printJson(policyJsonSchema((await import("../../guards/schema.ts")).policySchema));
  }
  if (options.fromTraces !== undefined) return writePolicy(await draft(options.fromTraces), options);
  writePolicy(TEMPLATES[options.minimal ? "minimal" : options.full ? "full" : "standard"], options);
}

export function initCommand(): Command {
  return new Command("init")
    .description("Write a policy file to start from")
    .addOption(new Option("--minimal", "only the built-in rules").conflicts("full"))
    .option("--full", "every setting, explained")
    .addOption(
      new Option("--from-traces [runs]", "allow only what stored runs did (default: all)").conflicts([
        "minimal",
        "full",
      ]),
    )
    .option("-o, --output <file>", `where to write it (default: ${DEFAULT_FILE})`)
    .option("--force", "replace the file if it exists")
    .option("--schema", "print the policy's JSON Schema, and write nothing")
    .addHelpText("after", SELECTOR_HELP)
    .addHelpText(
      "after",
      examples("belay init", "belay init --from-traces agent=billing", "belay init --full -o config/belay.yaml"),
    )
    .action(init);
}
