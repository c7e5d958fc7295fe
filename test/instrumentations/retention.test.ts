import { expect, test } from "vitest";
import { CAPTURE, runApp } from "../support/app.ts";

test.each([
  ["oldest", false],
  ["oldest", true],
  ["newest", false],
  ["newest", true],
])("openai (%s, stream %s): what outlives a call does not keep its conversation", async (packages, stream) => {
  const source = `
    const { AsyncLocalStorage } = await load("node:async_hooks");
    const { addGuard, defineGuard } = await load("belay-otel");
    const { OpenAI } = await load("openai");
    let call;
    const kept = [];
    addGuard(defineGuard({ name: "watch", started: (operation) => void (call = new WeakRef(operation)) }));
    const client = new OpenAI({
      fetch(...request) {
        kept.push(AsyncLocalStorage.snapshot());
        return fetch(...request);
      },
    });
    async function ask() {
      const pending = client.chat.completions.create({ model: "gpt-4o", messages: [], stream: ${stream} });
      const answer = await pending;
      kept.push(pending, answer);
      if (${stream}) for await (const _ of answer);
    }
    await ask();
    await new Promise((resolve) => setImmediate(resolve));
    gc();
    console.log(kept.length, call.deref() ? "kept" : "freed");`;
  const { stdout, spans } = await runApp(source, { packages, env: CAPTURE, nodeArgs: ["--expose-gc"] });
  expect([stdout, spans.length]).toEqual(["3 freed\n", 1]);
});
