import { Command } from "commander";
import type { CreatedKey, IngestKey } from "../../collector/api-types.ts";
import { withCollector } from "../support/collector-client.ts";
import { printable, printJson, table, utcTime } from "../support/format.ts";
import { examples, wholeNumber } from "../support/options.ts";

interface Options {
  json?: boolean;
  expiresInDays?: number;
  spansPerMinute?: number;
}

function stateOf({ revoked_ms, expires_ms }: IngestKey): string {
  if (revoked_ms !== null) return "revoked";
  if (expires_ms === null) return "active";
  return expires_ms <= Date.now() ? "expired" : `active until ${utcTime(expires_ms)}`;
}

async function list({ json }: Options): Promise<void> {
  const { keys } = await withCollector((client) => client.request<{ keys: IngestKey[] }>("/api/keys"));
  if (json) return printJson({ keys });
  if (keys.length === 0) return console.log('No ingest keys yet. "belay keys create NAME" makes one.');
  const rows = keys.map((key) => {
    const used = key.last_used_ms === null ? "never" : utcTime(key.last_used_ms);
    return [key.prefix, key.name, stateOf(key), key.spans_per_minute, used];
  });
  console.log(table([["KEY", "NAME", "STATE", "SPANS A MINUTE", "LAST USED (UTC)"], ...rows]));
}

async function create(name: string, { json, expiresInDays, spansPerMinute }: Options): Promise<void> {
  const request = { name, expires_in_days: expiresInDays, spans_per_minute: spansPerMinute };
  const created = await withCollector((client) => client.request<CreatedKey>("/api/keys", "POST", request));
  if (json) return printJson(created);
  console.error("This key is shown only once. Give it to the agent as BELAY_INGEST_KEY.");
  console.log(created.key);
}

async function revoke(id: string, { json }: Options): Promise<void> {
  // Of a whole key, only the listed start goes into the address.
  const path = `/api/keys/${encodeURIComponent(id.match(/^belay_\w{6}/)?.[0] ?? id)}`;
  const key = await withCollector((client) => client.request<IngestKey>(path, "DELETE"));
  if (json) printJson(key);
  else console.log(`Revoked ${key.prefix} (${printable(key.name)}).`);
}

export function keysCommand(): Command {
  const keys = new Command("keys")
    .description("List, create and revoke the keys with which agents send spans")
    .addHelpText("after", examples("belay keys create billing-agent", "belay keys revoke belay_1a2b3c"));
  const subcommand = (usage: string, description: string, example: string, isDefault = false): Command =>
    keys
      .command(usage, { isDefault })
      .description(description)
      .option("--json", "print JSON")
      .addHelpText("after", examples(example));
  subcommand("list", "List the keys", "belay keys list --json", true).action(list);
  subcommand("create <name>", "Make a key, and print it", "belay keys create ci --expires-in-days 30")
    .option("--expires-in-days <days>", "when it stops working (default: never)", wholeNumber)
    .option("--spans-per-minute <count>", "its rate limit at each collector (default: 1200000)", wholeNumber)
    .action(create);
  subcommand("revoke <key>", "Stop a key, named by its start or its id", "belay keys revoke belay_1a2b3c").action(
    revoke,
  );
  return keys;
}
