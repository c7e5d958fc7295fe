import { readFileSync } from "node:fs";
import { parse } from "yaml";

export const readFlowFile = (name) =>
  readFileSync(new URL(`../guards/fixtures/flows/${name}`, import.meta.url), "utf8");

export function legitimateFlows() {
  return Object.entries(parse(readFlowFile("legitimate.yaml"))).flatMap(([kind, flows]) =>
    flows.map(([request, ...steps]) => ({ kind, request, steps })),
  );
}

/** Plays a flow as one run of an agent, through the library's `agent` and `tool`. Answers with the veto, if any. */
export async function play({ agent, tool }, { request, steps }) {
  const work = async () => {
    for (const [name, args, result = "done"] of steps) await tool(name, () => result)(args);
  };
  try {
    return await agent("flow", work, { input: request });
  } catch (error) {
    if (error.name !== "VetoError") throw error;
    return error;
  }
}
