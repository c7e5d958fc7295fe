/** A fixture's first line names the versions that made it, and each further line is one OTLP request in JSON. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RECIPES } from "../support/python.ts";

const fileOf = (recipe) => join(import.meta.dirname, "fixtures", `${recipe}.jsonl`);
const linesOf = (file) => readFileSync(file, "utf8").trim().split(/\r?\n/);

export const requirementsOf = (recipe) => linesOf(join(RECIPES, recipe, "requirements.txt"));

export function readFixture(recipe) {
  const [{ requirements }, ...requests] = linesOf(fileOf(recipe)).map((line) => JSON.parse(line));
  return { requirements, requests };
}

export function writeFixture(recipe, requests) {
  const lines = [{ requirements: requirementsOf(recipe) }, ...requests].map((line) => `${JSON.stringify(line)}\n`);
  writeFileSync(fileOf(recipe), lines.join(""));
}
