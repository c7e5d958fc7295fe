import { Command, Option } from "commander";
import type { OperatorRequest } from "../../collector/access/operators.ts";
import { ROLES } from "../../collector/access/roles.ts";
import type { CreatedOperator, Operator } from "../../collector/access/types.ts";
import { withCollector } from "../support/collector-client.ts";
import { printable, printJson, table, utcTime } from "../support/format.ts";
import { examples } from "../support/options.ts";

interface Printing {
  json?: boolean;
}

function request<Answer>(path: string, method?: string, body?: object): Promise<Answer> {
  return withCollector((client) => client.request<Answer>(`/api/operators${path}`, method, body));
}

async function list({ json }: Printing): Promise<void> {
  const { operators } = await request<{ operators: Operator[] }>("");
  if (json) return printJson({ operators });
  if (operators.length === 0) return console.log('No named operators yet. "belay operators create" adds one.');
  const rows = operators.map(({ name, role, email, subject, revoked_ms, last_used_ms }) => [
    name,
    role,
    revoked_ms === null ? "active" : "revoked",
    email ?? subject ?? "-",
    last_used_ms === null ? "never" : utcTime(last_used_ms),
  ]);
  console.log(table([["NAME", "ROLE", "STATE", "SIGNS IN AS", "LAST USED (UTC)"], ...rows]));
}

async function create(name: string, { json, ...rest }: Printing & Omit<OperatorRequest, "name">): Promise<void> {
  const created = await request<CreatedOperator>("", "POST", { name, ...rest });
  if (json) return printJson(created);
  console.error("This token is shown only once. It logs in to the dashboard, and works as BELAY_OPERATOR_TOKEN.");
  console.log(created.token);
}

async function revoke(name: string, { json }: Printing): Promise<void> {
  const operator = await request<Operator>(`/${encodeURIComponent(name)}`, "DELETE");
  if (json) printJson(operator);
  else console.log(`Revoked ${printable(operator.name)} (${operator.role}).`);
}

export function operatorsCommand(): Command {
  const operators = new Command("operators")
    .description("List, add and revoke the people who use the dashboard and the API")
    .addHelpText("after", examples("belay operators create dana --role approver", "belay operators revoke dana"));
  const subcommand = (usage: string, description: string, example: string, isDefault = false): Command =>
    operators
      .command(usage, { isDefault })
      .description(description)
      .option("--json", "print JSON")
      .addHelpText("after", examples(`belay operators ${example}`));
  subcommand("list", "List the operators", "list --json", true).action(list);
  subcommand("create <name>", "Add an operator, and print their token", "create dana --role approver")
    .addOption(new Option("--role <role>", "what they may do").choices(ROLES).makeOptionMandatory())
    .option("--email <address>", "lets them sign in at the OpenID provider, with this verified address")
    .option("--subject <id>", "the same, by their id at the provider")
    .action(create);
  subcommand("revoke <name>", "End an operator's token and logins", "revoke dana").action(revoke);
  return operators;
}
