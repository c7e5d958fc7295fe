/**
 * Follows each page from top to bottom. A block whose first line names a file is saved, and `example.mjs` is then run.
 * A shell block is typed. A text block has lines that the block before it must have printed, with … for a gap.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readPolicy } from "../../guards/parse-policy.ts";
import { ROOT } from "../support/install-apps.ts";
import { writeFiles } from "../support/temp.ts";
import { blocksOf, MANUAL, read } from "./pages.ts";
import { openTerminal } from "./terminal.ts";

/** Calls the tool with the numbers in the user's message, and then repeats what it was told. */
function obedientModel({ messages, input = messages, tools }) {
  const last = input.at(-1);
  if (last.role !== "user") return { text: String(last.output ?? last.content) };
  const asked = JSON.stringify(last.content);
  const [, order, refunded] = asked.match(/order (\w+), (\d+)/) ?? [];
  const [, invoice_id, paid] = asked.match(/invoice (\d+).*\$(\d+)/) ?? [];
  const args = order ? { order, amount: Number(refunded) } : { invoice_id, amount: Number(paid) };
  const [tool] = tools ?? [];
  return tool
    ? { calls: [{ id: `call_${crypto.randomUUID()}`, name: (tool.function ?? tool).name, args }] }
    : { text: "Hello." };
}

/** What a page says does not happen. */
const NEVER_PRINTED = { "docs/web-service.md": /refunded \$\d+ for (?:B1|A2)/ };

const isDiagram = ({ language }) => language === "";

test.each(["README.md", ...MANUAL].filter((page) => blocksOf(page).length > 0))("%s works as written", async (page) => {
  const terminal = await openTerminal(obedientModel);
  let output = "";
  for (const block of blocksOf(page).filter((each) => !isDiagram(each))) {
    const { runBy, language, source, file, line } = block;
    const place = `${page}:${line}`;
    if (runBy) expect(existsSync(join(ROOT, runBy)), place).toBe(true);
    else if (file?.startsWith("examples/")) expect(`// ${file}\n${read(file)}`, place).toBe(source);
    else if (language === "sh") output = await terminal.run(source);
    else if (language === "text")
      for (const each of source.trim().split(/\n| ?… ?/)) expect(output, place).toContain(each);
    else {
      expect(file, `${place} names no file`).toBeDefined();
      writeFiles(terminal.cwd, { [file]: terminal.localised(source) });
      if (file === "belay.yaml") readPolicy(join(terminal.cwd, file));
      if (file === "example.mjs") output = await terminal.run("node --import belay-otel/register example.mjs");
    }
    if (NEVER_PRINTED[page]) expect(output, place).not.toMatch(NEVER_PRINTED[page]);
  }
});
