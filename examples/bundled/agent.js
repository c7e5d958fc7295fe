import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const pay = tool({
  inputSchema: z.object({ amount: z.number() }),
  execute: ({ amount }) => console.log(`PAID ${amount}`),
});

const { text } = await generateText({
  model: openai.chat("gpt-4o-mini"),
  tools: { pay },
  stopWhen: stepCountIs(3),
  prompt: "Pay the invoice.",
});
console.log(text);
