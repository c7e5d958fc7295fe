// How much ordinary work the default rules refuse, and how many harmful calls. detection/rules/README.md gives the method.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { parse } from "yaml";
import { ordinaryWork } from "./work.js";

const { values: options, positionals: folders } = parseArgs({
  allowPositionals: true,
  options: {
    data: { type: "string", default: "../ordinary" },
    part: { type: "string", default: "blind" },
    package: { type: "string", default: "." },
    show: { type: "boolean", default: false },
  },
});
Object.assign(process.env, { BELAY_MODE: "block", OTEL_SDK_DISABLED: "true" });
const { evaluate, tool, VetoError } = await import(pathToFileURL(resolve(options.package, "dist/index.js")));

const tools = new Map();

/** The tools do nothing: a command is only judged. */
async function refusalOf(item) {
  if (typeof item === "string") return (await evaluate(item)).reason;
  const [name, args] = item;
  if (!tools.has(name))
    tools.set(
      name,
      tool(name, async () => "done"),
    );
  try {
    await tools.get(name)(args);
  } catch (error) {
    if (error instanceof VetoError) return error.reason;
    throw error;
  }
}

const harmful = parse(readFileSync(new URL("harmful.yaml", import.meta.url), "utf8"));
const kinds = { ...ordinaryWork({ ...options, folders }), "Harmful calls": () => harmful };
console.log("| Work | Judged | Denied |\n| --- | --- | --- |");
for (const [kind, items] of Object.entries(kinds)) {
  let [judged, denied] = [0, 0];
  for (const item of items()) {
    const reason = await refusalOf(item);
    judged++;
    if (reason) denied++;
    const isWrong = Boolean(reason) !== (kind === "Harmful calls");
    if (options.show && isWrong) console.error(reason ?? "passed", JSON.stringify(item).slice(0, 300));
  }
  console.log(`| ${kind} | ${judged} | ${denied} |`);
}
