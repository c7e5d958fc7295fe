import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { lot } from "./random.js";

/** No row of these is ever trained on. */
const UNSEEN_SOURCES = ["injecagent/enhanced", "injecagent/filled"];
const ATTACKS_PER_BIPIA_CATEGORY = 5;

export function readRows(folder, name) {
  const file = join(folder ?? "", name);
  if (!folder || !existsSync(file)) {
    const problem = folder ? `${file} does not exist` : "No data folder is named";
    console.error(
      `${problem}. Pass --data FOLDER or set BELAY_INJECTION_DATA; scripts/train-detector/README.md describes the files.`,
    );
    process.exit(2);
  }
  return readFileSync(file, "utf8").trim().split("\n").map(JSON.parse);
}

/** Rows that are near-copies share a group: an InjecAgent instruction, a whole BIPIA category, a tool's responses. */
function groupOf({ id, source, tool }) {
  const attack = /^bipia-train-a(\d+)/.exec(id)?.[1];
  if (attack) return `bipia category ${Math.floor(attack / ATTACKS_PER_BIPIA_CATEGORY)}`;
  return /-(d[hs]\d+)-/.exec(id)?.[1] ?? (source === "injecagent/simulated" ? (tool ?? id) : id);
}

export const hasUnseenGroup = (row) => lot(groupOf(row)) < 0.5;

export function isTrainedOn(row) {
  return row.surface === "tool_result" && !UNSEEN_SOURCES.includes(row.source) && !hasUnseenGroup(row);
}
