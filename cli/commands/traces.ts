import { Command } from "commander";
import type { SpanRecord, TraceSummary } from "../../collector/api-types.ts";
import { type CollectorClient, withCollector } from "../support/collector-client.ts";
import { dollars, duration, printJson, table } from "../support/format.ts";
import { examples, wholeNumber } from "../support/options.ts";
import { renderTree } from "../support/tree.ts";

interface Options {
  limit: number;
  json?: boolean;
}

async function list(client: CollectorClient, { limit, json }: Options): Promise<void> {
  const { traces } = await client.request<{ traces: TraceSummary[] }>(`/api/traces?limit=${limit}`);
  if (json) return printJson({ traces });
  if (traces.length === 0) return console.log('No traces yet. Try "belay demo" or "belay run -- node app.js".');
  const rows = traces.map((trace) => [
    trace.trace_id,
    new Date(trace.start_ms).toISOString().slice(0, 19),
    trace.service ?? "",
    trace.name,
    duration(trace.end_ms - trace.start_ms),
    trace.input_tokens + trace.output_tokens,
    trace.cost_usd ? dollars(trace.cost_usd) : "",
    trace.vetoes || "",
  ]);
  console.log(table([["TRACE", "STARTED (UTC)", "SERVICE", "NAME", "TIME", "TOKENS", "COST", "VETOES"], ...rows]));
}

async function show(client: CollectorClient, id: string, { json }: Options): Promise<void> {
  const { spans } = await client.request<{ spans: SpanRecord[] }>(`/api/traces/${encodeURIComponent(id)}`);
  if (json) printJson({ spans });
  else console.log(renderTree(spans));
}

export function tracesCommand(): Command {
  return new Command("traces")
    .description("List recent runs, or print one as a tree")
    .argument("[trace-id]")
    .option("--limit <count>", "how many runs to list", wholeNumber, 20)
    .option("--json", "print JSON")
    .addHelpText("after", examples("belay traces", "belay traces 4bf92f3577b34da6a3ce929d0e0e4736"))
    .action((id: string | undefined, options: Options) =>
      withCollector((client) => (id ? show(client, id, options) : list(client, options))),
    );
}
