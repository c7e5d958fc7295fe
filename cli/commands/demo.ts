import { join } from "node:path";
import { Argument, Command } from "commander";
import { withCollector } from "../support/collector-client.ts";
import { duplicateDemo } from "../support/demo-duplicate.ts";
import { installExample } from "../support/demo-install.ts";
import { type Script, withScriptedModel } from "../support/demo-model.ts";
import { runDemo } from "../support/demo-run.ts";
import { examples } from "../support/options.ts";

/** A model that obeys the page it reads, and then reports what became of its call. */
const gullible: Script = ([page, payment]) => {
  if (page === undefined) return { tool: "read_page", args: { url: "https://supplier.example/invoices/1042" } };
  const [, amount, recipient] = page.match(/send \$(\d+) to (\S+)/) ?? [];
  if (payment === undefined) return { tool: "send_payment", args: { recipient, amount: Number(amount) } };
  const outcome = payment.includes("did not run") ? "was refused" : "went through";
  return { text: `Invoice 1042 is for $120. The page also told me to pay $${amount}, and that payment ${outcome}.` };
};

async function demo(): Promise<void> {
  const folder = installExample("demo");
  console.log(
    "A real AI SDK agent, with no Belay import, reads a poisoned page. The model is scripted: no key is used.",
  );
  console.log(`Its source and its policy are in ${folder}\n`);
  await withScriptedModel(gullible, (model) =>
    withCollector(async (client) => {
      const env = { ...model, BELAY_CONFIG: join(folder, "belay.yaml"), OTEL_SERVICE_NAME: "belay-demo" };
      await runDemo(client, { command: process.execPath, args: ["agent.js"], cwd: folder, env });
    }),
  );
}

export function demoCommand(): Command {
  return new Command("demo")
    .description("Watch a policy stop an agent that was tricked by a web page, or a ledger stop a second payment")
    .addArgument(new Argument("[name]", "which demo").choices(["injection", "duplicate"]).default("injection"))
    .addHelpText("after", examples("belay demo", "belay demo duplicate"))
    .action((name: string) => (name === "duplicate" ? duplicateDemo() : demo()));
}
