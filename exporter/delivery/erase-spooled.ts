/** Takes spans out of the spools in a folder, beside running apps. As for a sender, a rename decides who has a file. */
import fs from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { filterPayload, type SpooledSpan } from "./filter-payload.ts";
import { isBeingSent, isSpoolFile, newName } from "./spool.ts";
import { frameOf, parseFrames } from "./spool-file.ts";

/** Longer than a sender keeps a file, which is one request's timeout. */
const PATIENCE_MS = 12_000;
const RETRY_MS = 100;

type Matches = (span: SpooledSpan) => boolean;

function filesIn(root: string): string[] {
  const folders = fs.readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return folders.flatMap(({ name }) =>
    fs
      .readdirSync(join(root, name))
      .filter(isSpoolFile)
      .map((file) => join(root, name, file)),
  );
}

/** Answers with how many spans went. A damaged frame goes too, since it cannot be read or sent. */
function rewrite(path: string, matches: Matches): number {
  const folder = dirname(path);
  const claimed = join(folder, `${newName()}.${process.pid}`);
  fs.renameSync(path, claimed);
  const { atime, mtime } = fs.statSync(claimed);
  const { payload } = parseFrames(fs.readFileSync(claimed));
  const kept = filterPayload(payload, (span) => !matches(span));
  if (kept.count > 0) {
    const draft = join(folder, `${newName()}.${process.pid}`);
    fs.writeFileSync(draft, Buffer.concat(frameOf(kept)), { mode: 0o600, flush: true });
    fs.utimesSync(draft, atime, mtime);
    fs.renameSync(draft, join(folder, newName()));
  }
  fs.unlinkSync(claimed);
  return payload.count - kept.count;
}

/** `visit` answers false for a file to come back to. A sender may also rename one at any moment. */
async function untilAllVisited(root: string, visit: (path: string, holds: (matches: Matches) => boolean) => boolean) {
  const done = new Set<string>();
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(RETRY_MS)) {
    const files = filesIn(root).filter((path) => !done.has(path));
    for (const path of files) {
      try {
        const { payload } = parseFrames(fs.readFileSync(path));
        const holds = (matches: Matches): boolean => {
          let isFound = false;
          filterPayload(payload, (span) => (isFound = matches(span) || isFound));
          return isFound;
        };
        if (visit(path, holds)) done.add(path);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
      }
    }
    if (files.every((path) => done.has(path))) return;
    if (Date.now() > deadline) throw new Error("a running app is sending some of those spans. Erase again.");
  }
}

/** Removes every trace with a span that `matches`, and answers with the number of spans. */
export async function eraseSpooled(root: string, matches: Matches): Promise<number> {
  const traces = new Set<string | undefined>();
  await untilAllVisited(root, (_, holds) => {
    holds((span) => matches(span) && traces.add(span.trace).size > 0);
    return true;
  });
  const isOfTraces: Matches = (span) => (span.trace !== undefined && traces.has(span.trace)) || matches(span);
  let erased = 0;
  await untilAllVisited(root, (path, holds) => {
    if (!holds(isOfTraces)) return true;
    if (isBeingSent(path)) return false;
    erased += rewrite(path, isOfTraces);
    return true;
  });
  return erased;
}
