import { resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import { Command } from "commander";
import { tokenFile } from "../../collector/access/operator-token.ts";
import type { CollectorOptions } from "../../collector/services.ts";
import { envText } from "../../core/settings.ts";
import { importGuardModules } from "../../guards/custom/modules.ts";
import { noPolicy, type Policy } from "../../guards/policy.ts";
import { findPolicyFile } from "../../policy/find.ts";
import { keepReloading } from "../../policy/reload.ts";
import { FileWatch } from "../../policy/watch.ts";
import { printJson } from "../support/format.ts";
import { examples, httpAddress, wholeNumber } from "../support/options.ts";

type Options = Omit<CollectorOptions, "policy"> & { policy?: string; openapi?: boolean };

/** On a large machine, V8 takes far more memory than makes the collector faster. */
function boundHeap(policyFile = ""): void {
  const { execve, execPath, execArgv, argv, env, platform } = process as typeof process & {
    execve?(file: string, args: string[], env: NodeJS.ProcessEnv): never;
  };
  // Node 24's young generation grows to 128 MB, and only a flag at start bounds it.
  const isBounded = /semi.space.size/.test(`${execArgv} ${env.NODE_OPTIONS}`);
  // Neither a parent's channel nor a file that the shell holds open would survive.
  const inherits = process.send || /^\/(?:dev|proc\/self)\/fd\//.test(policyFile);
  if (execve && !isBounded && platform !== "win32" && !inherits) {
    execve(execPath, [execPath, "--max-semi-space-size=8", ...execArgv, ...argv.slice(1)], env);
  }
  // The old one grows to four times what is in use before it is collected.
  setFlagsFromString("--heap-growing-percent=50");
}

async function printOpenApi(): Promise<void> {
  const { openApiOf } = await import("../../collector/openapi.ts");
  const { declarations } = await import("../../collector/routes/index.ts");
  printJson(openApiOf(declarations()));
}

async function serve({ policy: named, openapi, ...options }: Options): Promise<void> {
  if (openapi) return printOpenApi();
  const file = named === undefined ? findPolicyFile() : resolve(named);
  boundHeap(file);
  const { startCollector } = await import("../../collector/server.ts");
  const { FIRST_ADMIN } = await import("../../collector/access/operators.ts");
  const { closeBackends } = await import("../../storage/location.ts");
  const { readPolicy } = await import("../../guards/parse-policy.ts");
  const watch = new FileWatch();
  const read = (): Policy => (file ? readPolicy(file, watch.track) : noPolicy());
  const policy = read();
  const collector = await startCollector({ ...options, policy, forward: true });
  if (file) keepReloading(watch, policy, read, importGuardModules, collector.usePolicy);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void collector.close().then(closeBackends));
  const lines = [`Belay is listening on ${collector.url}`];
  lines.push(`Decisions, rules, prices and redaction follow ${file ?? "the defaults, since there is no policy file"}`);
  // A log is no place for a way in.
  if (process.stdout.isTTY) {
    lines.push(
      `Dashboard (this link logs you in once): ${collector.url}/login/${await collector.services.logins.issue("link", FIRST_ADMIN)}`,
    );
  }
  if (!envText("BELAY_ADMIN_TOKEN")) lines.push(`The operator token is in ${tokenFile()}`);
  console.log(lines.join("\n"));
}

export function serveCommand(): Command {
  return new Command("serve")
    .description("Receive traces over OTLP and from MIMORI's handlers, store them, and serve the dashboard")
    .option("--port <port>", "the port to listen on", wholeNumber, 4318)
    .option("--host <host>", "the address to listen on", "127.0.0.1")
    .option("--db <path-or-url>", "a SQLite file or a postgres:// URL (default: BELAY_DB, else in the state folder)")
    .option("--traces <url>", "a clickhouse:// URL: keep spans there, and all else in --db (default: BELAY_TRACES)")
    .option(
      "--policy <file>",
      "the policy for decisions, and for stored spans' rules, prices and redaction (default: belay.yaml, if there is one)",
    )
    .option("--retention-days <days>", "how long a trace is kept; 0 keeps it for ever", wholeNumber, 30)
    .option(
      "--webhook <url...>",
      "where to post notices, such as Slack's incoming webhook, signed with BELAY_WEBHOOK_SECRET",
    )
    .option("--alert <threshold...>", "also post when one is reached: errors=10/5m, vetoes=20/1h or spend=50/1d")
    .option("--public-url <url>", "the dashboard's address, for the links in notices", httpAddress)
    .option("--allow-host <name...>", "host names to answer to, besides loopback's")
    .option("--require-key", "ask for an ingest key on loopback too")
    .option("--oidc-issuer <url>", "the OpenID provider at which people sign in")
    .option("--oidc-client-id <id>", "Belay's client there. Its secret goes in BELAY_OIDC_CLIENT_SECRET")
    .option("--oidc-role <role=group...>", "give a role to each member of a group there (default: to nobody)")
    .option("--oidc-groups-claim <name>", "the claim that lists a person's groups (default: groups)")
    .option("--openapi", "print the API's OpenAPI document, and exit")
    .addHelpText("after", examples("belay serve", "belay serve --host 0.0.0.0 --db postgres://belay@db/belay"))
    .action(serve);
}
