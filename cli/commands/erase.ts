import { existsSync } from "node:fs";
import { join } from "node:path";
import { Command, Option } from "commander";
import type { Erased } from "../../collector/erasure/types.ts";
import { errorMessage } from "../../core/log.ts";
import { appStateDir } from "../../core/state-dir.ts";
import type { Subject, Target } from "../../guards/erasure/target.ts";
import type { Policy } from "../../guards/policy.ts";
import { appPolicy, CONFIG_OPTION } from "../support/app-policy.ts";
import { withCollector } from "../support/collector-client.ts";
import { printable, printJson } from "../support/format.ts";
import { examples, identifier } from "../support/options.ts";

interface Options extends Subject {
  only?: "collector" | "app";
  config?: string;
  json?: boolean;
}

/** One place in which the subject may be. With a `problem`, some of it may still be there. */
interface Place {
  readonly place: string;
  readonly erased: Record<string, number>;
  readonly problem?: string;
}

interface Report {
  readonly places: Place[];
  readonly kept: string[];
}

const KINDS = ["user", "session", "trace", "tenant"] as const;

function kindOf(subject: Subject): (typeof KINDS)[number] {
  const [kind, second] = KINDS.filter((each) => subject[each] !== undefined);
  if (!kind || (second && (second !== "tenant" || kind === "trace")))
    throw new Error("name one --user, --session, --tenant or --trace. A user or a session may have a --tenant too.");
  if (kind === "trace" && !/^[\da-f]{32}$/.test(subject.trace as string))
    throw new Error('--trace takes a whole id, of 32 hexadecimal digits. "belay traces" lists them.');
  return kind;
}

async function eraseInCollector(target: Target, { places, kept }: Report): Promise<void> {
  const { subject } = target;
  const kind = kindOf(subject);
  const within = kind !== "tenant" && subject.tenant ? `?${new URLSearchParams({ tenant: subject.tenant })}` : "";
  try {
    await withCollector(async (client) => {
      const path = `/api/${kind}s/${encodeURIComponent(subject[kind] as string)}${within}`;
      const { trace_ids, sessions, ...erased } = await client.request<Erased>(path, "DELETE");
      for (const id of trace_ids) target.traces.add(id);
      for (const id of sessions) target.addSession(id);
      if (kind === "session" && sessions[0] !== undefined) target.setSession(sessions[0]);
      const place = client.temporary ? "This machine's own trace store" : `The collector at ${client.url}`;
      places.push({ place, erased });
      if (client.temporary) kept.push("Any other collector's traces. Name it in BELAY_COLLECTOR_URL, and erase again.");
      kept.push(
        "The id, in the collector's audit log and in any stop. Copies that went to other back ends or webhooks.",
      );
    });
  } catch (error) {
    places.push({ place: "The collector", erased: {}, problem: errorMessage(error) });
  }
}

async function eraseInSpool(root: string, target: Target): Promise<Place> {
  const { eraseSpooled } = await import("../../exporter/delivery/erase-spooled.ts");
  const { ownerTag } = await import("../../storage/owner-tag.ts");
  const place = `The spool in ${root}`;
  try {
    const spans = await eraseSpooled(root, ({ trace = "", user, tenant, session }) => {
      const tag = ownerTag({ user: user === undefined ? undefined : { id: user }, tenant, sessionId: session });
      if (target.isNamedBy(tag)) {
        target.traces.add(trace);
        if (session !== undefined) target.addSession(session);
      }
      return target.traces.has(trace) || target.owns(tag);
    });
    return { place, erased: { spans } };
  } catch (error) {
    return { place, erased: {}, problem: errorMessage(error) };
  }
}

async function eraseInStores(policy: Policy, target: Target, { places, kept }: Report): Promise<void> {
  const { eraseStores } = await import("../../guards/erasure/index.ts");
  const { closeBackends } = await import("../../storage/location.ts");
  const { receiptFileOf } = await import("../../guards/effects/receipts/settings.ts");
  const reports = await eraseStores(policy, target).finally(closeBackends);
  const stores = reports.filter(({ storage }) => storage !== "memory");
  const advice = "Run this in the app's folder with its BELAY_STATE_DIR, or name its policy with --config.";
  for (const { store, erased, isMissing, problem } of stores) {
    places.push({
      place: `The store ${store}`,
      erased,
      problem: isMissing ? `there is no such file. ${advice}` : problem,
    });
  }
  if (stores.length === 0) kept.push(`An app's own store, since none was found from this folder. ${advice}`);
  else kept.push("Each ledgered call's key, tool, status and times, so that a repeat is refused. Quotas' totals.");
  const unowned = stores.reduce((sum, store) => sum + store.unowned, 0);
  if (unowned > 0 && (target.subject.session ?? target.subject.trace) === undefined)
    kept.push(`Memories and saved states that name no user or tenant (${unowned}). Erase those by --session.`);
  if (target.subject.trace !== undefined)
    kept.push("The session's notes, memory and saved state. Erase those by --session.");
  const receipts = receiptFileOf(policy);
  if (receipts && existsSync(receipts))
    kept.push(`The receipts in ${receipts}, with their arguments and results. They are a signed chain.`);
  kept.push("Other machines' files, what running apps hold in memory, and a database's own logs and backups.");
}

function print({ places, kept }: Report): void {
  for (const { place, erased, problem } of places) {
    const counts = Object.entries(erased).flatMap(([kind, count]) => (count > 0 ? `${kind} ${count}` : []));
    if (counts.length > 0 || !problem)
      console.log(`${place}: ${counts.length > 0 ? `erased ${counts.join(", ")}` : "found nothing"}`);
    if (problem) console.error(`${place}: NOT ERASED: ${printable(problem)}`);
  }
  console.log(["Kept:", ...kept].join("\n  "));
}

async function erase({ only, config, json, ...given }: Options): Promise<void> {
  const subject = { ...given, trace: given.trace?.toLowerCase() };
  kindOf(subject);
  const { Target } = await import("../../guards/erasure/target.ts");
  const target = new Target(subject);
  const report: Report = { places: [], kept: [] };
  const policy = only === "collector" ? undefined : await appPolicy(config);
  const folders = new Set(policy && [process.cwd(), policy.folder].map((folder) => join(appStateDir(folder), "spool")));
  const spools = [...folders].filter((root) => existsSync(root));
  // First, or an app could send the collector what it has just erased.
  const early = await Promise.all(spools.map((root) => eraseInSpool(root, target)));
  if (only === "app") report.kept.push("The collector's traces.");
  else await eraseInCollector(target, report);
  if (policy) await eraseInStores(policy, target, report);
  else report.kept.push("The apps' own stores.");
  // Again, for spans that only the collector or a store could tie to the subject.
  for (const [at, root] of spools.entries()) {
    const { place, erased, problem } = await eraseInSpool(root, target);
    const spans = (erased.spans ?? 0) + (early[at]?.erased.spans ?? 0);
    report.places.push({ place, erased: { spans }, problem: early[at]?.problem ?? problem });
  }
  if (json) printJson(report);
  else print(report);
  if (report.places.some(({ problem }) => problem)) process.exitCode = 1;
}

export function eraseCommand(): Command {
  return new Command("erase")
    .description("Erase a user, session, tenant or trace from the collector and from this app's own stores")
    .option("--user <id>", "this user, in every tenant unless --tenant names one", identifier)
    .option("--session <id>", "this conversation", identifier)
    .option("--tenant <id>", "only within this tenant, or by itself the whole tenant", identifier)
    .option("--trace <id>", "this trace, by its whole id", identifier)
    .addOption(new Option("--only <where>", "leave the other alone").choices(["collector", "app"]))
    .option(...CONFIG_OPTION)
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      examples("belay erase --user u_42 --tenant acme", "belay erase --session thread-7 --only app"),
    )
    .action(erase);
}
