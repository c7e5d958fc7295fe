import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

const pay = tool({
  inputSchema: z.object({ amount: z.number() }),
  execute: ({ amount }) => console.log(`PAID ${amount}`),
});

export async function POST(request) {
  const model = openai.chat("gpt-4o-mini");
  const { text } = await generateText({
    model,
    tools: { pay },
    stopWhen: stepCountIs(3),
    prompt: await request.text(),
  });
  return new Response(text);
}
