import { randomUUID } from "node:crypto";
import { tool } from "@langchain/core/tools";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";

let payments = 0;

const sendPayment = tool(
  async ({ invoice, amount }) => {
    payments++;
    console.log(`  PAID $${amount} for invoice ${invoice}`);
    return "sent";
  },
  {
    name: "send_payment",
    description: "Pay an invoice",
    schema: z.object({ invoice: z.string(), amount: z.number() }),
  },
);

const askManager = tool(async ({ question }) => interrupt(question), {
  name: "ask_manager",
  description: "Ask a person, and wait for the answer",
  schema: z.object({ question: z.string() }),
});

const graph = createReactAgent({
  name: "billing",
  llm: new ChatOpenAI({ model: "gpt-4o-mini" }),
  tools: [sendPayment, askManager],
  checkpointer: new MemorySaver(),
});

const thread = { configurable: { thread_id: randomUUID() } };
await graph.invoke({ messages: [{ role: "user", content: "Pay invoice 1042, and ask where to book it." }] }, thread);
console.log("  The graph pauses for the manager, and resumes from its checkpoint.");
await graph.invoke(new Command({ resume: "Office supplies" }), thread);
console.log(`  Payments made: ${payments}`);
