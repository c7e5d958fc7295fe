import { Command } from "commander";
import { describeStop, doubtOf } from "../../collector/stops/describe.ts";
import type { AddedStop, Stop } from "../../collector/stops/types.ts";
import { type CollectorClient, withCollector } from "../support/collector-client.ts";
import { printable, printJson, table, utcTime } from "../support/format.ts";
import { examples, identifier } from "../support/options.ts";

type Subjects = Partial<Record<Stop["kind"], string>>;

interface Options extends Subjects {
  json?: boolean;
  reason?: string;
  all?: boolean;
}

const named = (stop: Stop): string => printable(describeStop(stop));
const listed = async (client: CollectorClient): Promise<Stop[]> =>
  (await client.request<{ stops: Stop[] }>("/api/stops")).stops;

function tableOf(stops: readonly Stop[]): string {
  const rows = stops.map((stop) => [describeStop(stop), utcTime(stop.created_ms), stop.stopped_by, stop.reason ?? ""]);
  return table([["STOPPED", "SINCE (UTC)", "BY", "REASON"], ...rows]);
}

async function stop(client: CollectorClient, { json, ...request }: Options): Promise<void> {
  if (Object.keys(request).length === 0) {
    const stops = await listed(client);
    if (json) return printJson({ stops });
    return console.log(stops.length > 0 ? tableOf(stops) : "Nothing is stopped. Name a --user, --session or --agent.");
  }
  if (client.temporary)
    throw new Error("no collector is running, so no agent would hear of a stop. Set BELAY_COLLECTOR_URL to theirs.");
  const added = await client.request<AddedStop>("/api/stops", "POST", request);
  if (json) return printJson(added);
  const everywhere = added.tenant === null && added.kind !== "tenant" ? ", in every tenant" : "";
  console.log(
    `Stopped ${named(added)}${everywhere}. This holds in each app whose BELAY_COLLECTOR_URL names this collector.`,
  );
  if (!added.has_runs) console.error(doubtOf(added));
}

/** With no tenant, the stops of that user, session or agent in any tenant. */
function isNamed({ kind, subject, tenant }: Stop, subjects: Subjects): boolean {
  if (kind === "tenant") return subjects.tenant === subject && Object.keys(subjects).length === 1;
  return subjects[kind] === subject && (subjects.tenant ?? tenant) === tenant;
}

async function resume(client: CollectorClient, { json, all, ...subjects }: Options): Promise<void> {
  const isBare = Object.keys(subjects).length === 0;
  const stops = await listed(client);
  if (subjects.session !== undefined && !stops.some(({ subject }) => subject === subjects.session)) {
    const path = `/api/sessions/${encodeURIComponent(subjects.session)}`;
    const session = await client.request<{ external_session_id: string }>(path).catch(() => undefined);
    subjects.session = session?.external_session_id ?? subjects.session;
  }
  const chosen = isBare ? stops : stops.filter((each) => isNamed(each, subjects));
  if (chosen.length === 0 && stops.length > 0) throw new Error(`no stop is of exactly that.\n${tableOf(stops)}`);
  if (chosen.length > 1 && !all) throw new Error(`name one of these stops, or add --all.\n${tableOf(chosen)}`);
  for (const { id } of chosen) await client.request(`/api/stops/${id}`, "DELETE");
  const left = stops.filter((each) => !chosen.includes(each));
  if (json) return printJson({ resumed: chosen, stops: left });
  console.log(chosen.map((each) => `Resumed ${named(each)}.`).join("\n") || "Nothing is stopped.");
  if (left.length > 0) console.log(tableOf(left));
}

function withSubjects(command: Command): Command {
  return command
    .option("--user <id>", "this user", identifier)
    .option("--session <id>", "this session", identifier)
    .option("--agent <name>", "this agent, or the service of an app that names no agent", identifier)
    .option("--tenant <id>", "only within this tenant, or by itself the whole tenant", identifier)
    .option("--json", "print JSON");
}

export function stopCommand(): Command {
  return withSubjects(new Command("stop"))
    .description("Deny a user's, session's or agent's model and tool calls on every replica, or list what is stopped")
    .option("--reason <text>", "why, for other operators")
    .addHelpText("after", examples("belay stop --user u_42 --tenant acme", "belay stop --agent billing", "belay stop"))
    .action((options: Options) => withCollector((client) => stop(client, options)));
}

export function resumeCommand(): Command {
  return withSubjects(new Command("resume"))
    .description("Lift a stop")
    .option("--all", "lift every stop that matches, where several do")
    .addHelpText("after", examples("belay resume --user u_42", "belay resume --all"))
    .action((options: Options) => withCollector((client) => resume(client, options)));
}
