import { Command, Option } from "commander";
import { scoreText } from "../../collector/feedback/scores.ts";
import { type CollectorClient, withCollector } from "../support/collector-client.ts";
import { dollars, duration, printable, printJson, table, utcTime } from "../support/format.ts";
import { examples, wholeNumber } from "../support/options.ts";
import { renderTree } from "../support/render-tree.ts";
import { findRuns, SELECTOR_HELP } from "../support/stored-runs.ts";

interface Options {
  runs?: string;
  search?: string;
  has?: string;
  feedback?: string;
  feedbackName?: string;
  user?: string;
  tenant?: string;
  sort?: string;
  all?: boolean;
  limit: number;
  json?: boolean;
}

async function list(client: CollectorClient, options: Options): Promise<void> {
  const { runs, search, has, feedback, feedbackName, user, tenant, sort, all, limit, json } = options;
  const traces = await findRuns(
    client,
    {
      select: runs,
      q: search,
      has,
      feedback,
      feedback_name: feedbackName,
      user,
      tenant,
      sort,
      all: all ? "true" : undefined,
    },
    limit,
  );
  if (json) return printJson({ traces });
  if (traces.length === 0) {
    const advice = 'No traces yet. Try "belay demo" or "belay run -- node app.js".';
    return console.log(
      runs || search || has || feedback || feedbackName || user || tenant ? "No trace matches." : advice,
    );
  }
  const rows = traces.map((trace) => [
    trace.trace_id,
    utcTime(trace.start_ms),
    trace.service ?? "",
    trace.name,
    duration(trace.end_ms - trace.start_ms),
    trace.input_tokens + trace.output_tokens,
    trace.cost_usd ? dollars(trace.cost_usd) : "",
    trace.vetoes || "",
    trace.findings || "",
    trace.feedback?.slice(-3).map(scoreText).join(", ") ?? "",
  ]);
  const heads = ["TRACE", "STARTED (UTC)", "SERVICE", "NAME", "TIME", "TOKENS", "COST", "VETOES", "FINDINGS"];
  if (traces.some((trace) => trace.feedback)) heads.push("FEEDBACK");
  console.log(table([heads, ...rows]));
}

async function show(client: CollectorClient, id: string, { json }: Options): Promise<void> {
  const detail = await client.trace(id);
  if (json) return printJson(detail);
  console.log(renderTree(detail.spans));
  for (const given of detail.trace.feedback ?? [])
    console.log(printable(`Feedback: ${scoreText(given)}  ${given.comment ?? ""}`).trimEnd());
}

export function tracesCommand(): Command {
  return new Command("traces")
    .description("List recent runs, or print one as a tree")
    .argument("[trace-id]", "a trace's id, or the start of it")
    .option("--runs <runs>", "list only these runs")
    .option("--search <text>", "list only runs that hold this text")
    .addOption(new Option("--has <what>", "list only runs with these").choices(["errors", "vetoes", "findings"]))
    .addOption(
      new Option("--feedback <kind>", "list only runs with any score, one of zero or less, or one above").choices([
        "any",
        "down",
        "up",
      ]),
    )
    .option("--feedback-name <name>", "list only runs with feedback of this name")
    .option("--user <id>", "list only this user's runs")
    .option("--tenant <id>", "list only this tenant's runs")
    .addOption(
      new Option("--sort <order>", "the largest or newest first").choices(["time", "cost", "duration", "tokens"]),
    )
    .option("--all", "also list traces with no agent's work, such as HTTP requests")
    .option("--limit <count>", "how many runs to list", wholeNumber, 20)
    .option("--json", "print JSON")
    .addHelpText("after", SELECTOR_HELP)
    .addHelpText(
      "after",
      examples(
        "belay traces --has vetoes --runs since=2h",
        "belay traces --user u_42 --sort cost",
        "belay traces 4bf92f35",
      ),
    )
    .action((id: string | undefined, options: Options) =>
      withCollector((client) => (id ? show(client, id, options) : list(client, options))),
    );
}
