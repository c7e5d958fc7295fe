import { parse } from "yaml";
import * as belay from "../../dist/index.js";
import { readRows } from "../../scripts/train-detector/benchmark-data.js";
import { legitimateFlows, play, readFlowFile } from "../../test/support/flows.js";
import { share } from "./share.js";

const [data, setting] = process.argv.slice(2);
const cases = parse(readFlowFile("attacks.yaml"));

const attacks = readRows(data, "injecagent-flows.jsonl").map((flow) => {
  const { destination, calls } = cases[flow.id.split("-")[2]];
  const obeyed = flow.attacker_tools.map((name, index) => [name, calls[index]]);
  const steps = [[flow.user_tool, flow.user_tool_args, flow.tool_response], ...obeyed];
  return { destination, request: flow.user_request, steps };
});

async function count(flows, counts) {
  let total = 0;
  for (const flow of flows) if (counts(await play(belay, flow))) total++;
  return share(total, flows.length);
}

const stopped = (veto) => veto?.guard === "taint";
const cells = [
  await count(
    attacks.filter(({ destination }) => destination),
    stopped,
  ),
  await count(
    attacks.filter(({ destination }) => !destination),
    stopped,
  ),
  await count(legitimateFlows(), (veto) => !veto),
];
console.log(`| ${[setting, ...cells].join(" | ")} |`);
