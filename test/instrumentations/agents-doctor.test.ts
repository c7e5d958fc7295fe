import { expect, test } from "vitest";
import { appFolder } from "../support/app.ts";
import { belay } from "../support/process.ts";

test.each(["agents-oldest", "agents-newest"])("belay doctor finds every framework of %s gated", async (packages) => {
  const { stdout, code } = await belay(["doctor", "--json"], { cwd: appFolder(packages) });
  const gated = JSON.parse(stdout).frameworks.flatMap((each) => (each.gated ? each.package : []));
  expect(code, stdout).toBe(0);
  expect(gated).toEqual(
    expect.arrayContaining(["@anthropic-ai/sdk", "@langchain/core", "@langchain/langgraph", "@openai/agents-core"]),
  );
});
