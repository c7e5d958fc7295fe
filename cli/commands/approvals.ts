import { Command } from "commander";
import { stateOf } from "../../collector/approvals/state.ts";
import type { Approval, ApprovalPage } from "../../collector/approvals/types.ts";
import { layOut } from "../../core/json-layout.ts";
import { withCollector } from "../support/collector-client.ts";
import { printJson, table } from "../support/format.ts";
import { examples, wholeNumber } from "../support/options.ts";

const SHORT_ID_CHARS = 8;
const LISTED_ARGUMENT_CHARS = 100;

interface Printing {
  json?: boolean;
}

function request<Answer>(path: string, body?: object): Promise<Answer> {
  return withCollector((client) => client.request<Answer>(`/api/approvals${path}`, body ? "POST" : "GET", body));
}

/** Writes as JSON escapes the characters that a terminal would hide or obey, so that an approver sees them. */
function spelledOut(json: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{DI}]/gu, (char) => char.split("").map(escaped).join(""));
}

function describe(approval: Approval): string {
  const { status, caller, expires_ms, decided_by } = approval;
  const left = `${Math.max(0, Math.round((expires_ms - Date.now()) / 1000))} s left`;
  if (status === "pending") return caller ? `pending, ${stateOf(approval)}, ${left}` : `pending, ${left}`;
  if (!decided_by) return status;
  if (status === "used") return `used, approved by ${decided_by}`;
  return status === "expired" ? `expired unused, approved by ${decided_by}` : `${status} by ${decided_by}`;
}

function rowOf(approval: Approval): unknown[] {
  const text = spelledOut(approval.arguments_text);
  const shown = text.length > LISTED_ARGUMENT_CHARS ? `${text.slice(0, LISTED_ARGUMENT_CHARS)}... (see: show)` : text;
  const { id, tool, agent, user_id: user } = approval;
  return [id.slice(0, SHORT_ID_CHARS), tool, agent ?? "-", user ?? "-", describe(approval), shown];
}

interface Listing extends Printing {
  all?: boolean;
  search?: string;
  limit: number;
}

async function list({ all, search = "", limit, json }: Listing): Promise<void> {
  const query = new URLSearchParams({ status: all || search ? "all" : "pending", q: search, limit: String(limit) });
  const { approvals } = await request<ApprovalPage>(`?${query}`);
  if (json) printJson(approvals);
  else if (approvals.length === 0 && search) console.log("No held call matches.");
  else if (approvals.length === 0) console.log(all ? "No call has been held." : "No call is waiting.");
  else console.log(table([["ID", "TOOL", "AGENT", "USER", "STATE", "ARGUMENTS"], ...approvals.map(rowOf)]));
}

function print(approval: Approval, { json }: Printing): void {
  if (json) {
    printJson(approval);
    return;
  }
  const { id, tool, agent, user_id: user, tenant, session_id: session, trace_id: trace, reasons, note } = approval;
  const facts = {
    id,
    tool,
    state: describe(approval),
    why: reasons.join("; "),
    agent,
    user,
    tenant,
    session,
    trace,
    note,
  };
  console.log(table(Object.entries(facts).filter(([, value]) => value)));
  const laidOut = layOut(approval.arguments_text)
    .map(({ text }) => text)
    .join("");
  console.log(laidOut.split("\n").map(spelledOut).join("\n"));
}

function decision(verb: "approve" | "deny", description: string): Command {
  return new Command(verb)
    .description(description)
    .argument("<id>", "the approval's id, or its start")
    .option("--by <name>", "a name for the audit log to keep beside yours")
    .option("--note <text>", verb === "deny" ? "why; the model is told" : "why")
    .option("--json", "print JSON")
    .addHelpText("after", examples(`belay approvals ${verb} 3f2a91c0 --note "Checked with the customer"`))
    .action(async (id: string, options: Printing & { by?: string; note?: string }) => {
      const body = { by: options.by, note: options.note };
      print(await request<Approval>(`/${encodeURIComponent(id)}/${verb}`, body), options);
    });
}

export function approvalsCommand(): Command {
  const listing = new Command("list")
    .description("List the calls that are waiting for a decision.")
    .option("--all", "include those that were decided, used, expired or withdrawn")
    .option("--search <words>", "find held calls, in any state, that have all of these words")
    .option("--limit <count>", "how many, newest first", wholeNumber, 100)
    .option("--json", "print JSON")
    .addHelpText("after", examples("belay approvals list --all"))
    .action(list);
  const show = new Command("show")
    .description("Show one call with all of its arguments.")
    .argument("<id>", "the approval's id, or its start")
    .option("--json", "print JSON")
    .addHelpText("after", examples("belay approvals show 3f2a91c0"))
    .action(async (id: string, options: Printing) => print(await request(`/${encodeURIComponent(id)}`), options));
  return new Command("approvals")
    .description("List, approve and deny tool calls that wait for a person.")
    .addCommand(listing, { isDefault: true })
    .addCommand(show)
    .addCommand(decision("approve", "Let one call run, once."))
    .addCommand(decision("deny", "Refuse one call."))
    .addHelpText("after", examples("belay approvals --json", "belay approvals approve 3f2a91c0"));
}
