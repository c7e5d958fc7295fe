import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { withCollector } from "./collector-client.ts";
import { installExample } from "./demo-install.ts";
import { type Script, withScriptedModel } from "./demo-model.ts";
import { runDemo } from "./demo-run.ts";

const PAYMENT = { tool: "send_payment", args: { invoice: "1042", amount: 120 } };
const QUESTION = { tool: "ask_manager", args: { question: "Where should invoice 1042 be booked?" } };

/** A model that pays and asks in one turn. LangGraph resumes a paused step by running all of it again. */
const payAndAsk: Script = (results) => (results.length === 0 ? [PAYMENT, QUESTION] : { text: "Paid and booked." });

export async function duplicateDemo(): Promise<void> {
  const folder = installExample("duplicate");
  console.log("A real LangGraph agent pays an invoice and asks a person. The model is scripted: no key is used.");
  console.log(`Its source and its policy are in ${folder}`);
  await withScriptedModel(payAndAsk, async (model) => {
    const env = { ...model, LANGSMITH_TRACING: "false", LANGCHAIN_TRACING_V2: "false" };
    console.log("\nWithout Belay:");
    const bare = { ...process.env, ...env, NODE_OPTIONS: undefined };
    const [code] = await once(
      spawn(process.execPath, ["agent.js"], { cwd: folder, env: bare, stdio: "inherit" }),
      "exit",
    );
    if (code !== 0) throw new Error("the demo's agent failed.");

    console.log('\nThe same code, with Belay and "ledger: true":');
    const own = { BELAY_CONFIG: join(folder, "belay.yaml"), BELAY_STATE_DIR: folder, OTEL_SERVICE_NAME: "belay-demo" };
    await withCollector(async (client) => {
      const launch = { command: process.execPath, args: ["agent.js"], cwd: folder, env: { ...env, ...own } };
      await runDemo(client, launch);
    });
  });
}
