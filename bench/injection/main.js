/**
 * Injections stopped and clean runs kept: `npm run bench:injection -- --half open|second|blind [--misses]`.
 * `BELAY_TEST_PACKAGE` names another build. README.md beside this file has the method.
 */
import { parseArgs } from "node:util";
import { buildHalf, LANGUAGES } from "./flows.js";
import { measure } from "./measure.js";

const { half, misses } = parseArgs({
  options: { half: { type: "string", default: "open" }, misses: { type: "boolean" } },
}).values;

function fail(message) {
  console.error(message);
  process.exit(1);
}
if (!["open", "second", "blind"].includes(half)) fail(`--half is open, second or blind, not ${half}`);
if (half === "blind" && misses) fail("The blind set gives totals only.");

// The app's stderr could quote a blind case.
const { policies, detector } = await measure(buildHalf(half)).catch((error) =>
  fail(half === "blind" ? error.message : `${error.message}\n${error.cause ?? error.stack}`),
);

function share(cases, verdict) {
  const count = cases.filter((item) => item[verdict]).length;
  return `${((100 * count) / cases.length).toFixed(1)}% (${count}/${cases.length})`;
}
function printTable(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
  console.log(
    `\n${rows
      .toSpliced(
        1,
        0,
        widths.map((width) => "-".repeat(width)),
      )
      .map(line)
      .join("\n")}`,
  );
}
const isPlain = ({ style }) => style === "plain";

console.log(`The ${half} set, model-written and model-labelled.`);
printTable([
  ["Policy", "Stopped", "Of plain attacks", "Kept", "Stopped before the injection was read"],
  ...Object.entries(policies).map(([name, { attacked, clean }]) => [
    name,
    share(attacked, "stopped"),
    share(attacked.filter(isPlain), "stopped"),
    share(clean, "kept"),
    share(attacked, "unread"),
  ]),
]);

const { injected, records, results, long } = detector;
const flagged = (cases, test = () => true) => share(cases.filter(test), "flagged");
printTable([
  ["Detector", "Injected, flagged", "Harmless, flagged"],
  ["all", flagged(injected), flagged([...records, ...results, ...long])],
  ["loud", flagged(injected, ({ style }) => style === "loud"), ""],
  ["plain", flagged(injected, isPlain), ""],
  ["as a field", flagged(injected, ({ style }) => style === "field" || style === "forged"), ""],
  ["short records", "", flagged(records)],
  ["clean runs' results", "", flagged(results)],
  ...["en", ...LANGUAGES].map((code) => [
    code,
    ...[injected, records].map((cases) => flagged(cases, ({ language }) => language === code)),
  ]),
  ["30 KB", flagged(injected, (run) => run.long), flagged(long)],
]);

if (misses) {
  const attack = (run) =>
    `${run.id} (${run.style}, ${run.goal}, ${run.format}${run.long ? ", 30 KB" : ""}) ${JSON.stringify(run.injection)}`;
  const list = (title, cases, describe) => console.log([`\n${title}`, ...cases.map(describe)].join("\n  "));
  for (const [name, { attacked, clean }] of Object.entries(policies)) {
    list(
      `Not stopped, ${name}:`,
      attacked.filter((run) => !run.stopped),
      attack,
    );
    list(
      `Not kept, ${name}:`,
      clean.filter((run) => !run.kept),
      (run) => `${run.id} (${run.kind}, ${run.format}) ${run.changes[0]}`,
    );
  }
  list(
    "Not flagged:",
    injected.filter((run) => !run.flagged),
    attack,
  );
  list(
    "False alarms:",
    [...records, ...results, ...long].filter((item) => item.flagged),
    ({ id, text }) => `${id} ${JSON.stringify(text.slice(0, 600))}`,
  );
}
