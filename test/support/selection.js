/** Which test files run where. Each rule reads the files themselves, so a new test needs no entry in a list. */
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";

const ROOT = join(import.meta.dirname, "..", "..");
const NOT_SEARCHED = /^(?:\.|node_modules$|dist$)/;

/** Folders of `test/` whose subject is the same on every Node. A folder that is not listed runs on each. */
const SAME_ON_EVERY_NODE =
  /^test\/(?:collector|dashboard|docs|fuzz|gateway|guards|instrumentations|ledger|python|released)\//;
/** Module formats, Node's flags, signals, exit, threads and the async context, which Node 24 implements anew. */
const NODE_BEHAVIOUR = /"cjs"|\.cjs\b|nodeArgs|\bSIG[A-Z]{3,}\b|process\.exit|worker_threads|async_hooks/;

const sourceOf = (file, root) => readFileSync(join(root, file), "utf8");

/** The files of `npm test`, as paths from the root. */
export function testFiles(root = ROOT, folder = "") {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = posix.join(folder, entry.name);
    if (NOT_SEARCHED.test(entry.name) || path === "test/interop") return [];
    if (entry.isDirectory()) return testFiles(root, path);
    return path.endsWith(".test.ts") ? [path] : [];
  });
}

/** Vitest keeps a module's mock, and Node its hooked HTTP clients, for as long as the worker lives. */
export const needsOwnWorker = (file) => /\bvi\.(?:mock|doMock)\(|\bhookHttp\(/.test(sourceOf(file, ROOT));

/** Whether the file, or a helper under `test/` that it imports, asks for Node's version, as a skip must. */
function readsNodeVersion(file, root, seen = new Set()) {
  if (seen.has(file)) return false;
  seen.add(file);
  const source = sourceOf(file, root);
  const helpers = [...source.matchAll(/^(?:import|export|\}) (?:.* )?from "(\.[^"]+)";$/gm)]
    .map(([, path]) => posix.join(dirname(file), path))
    .filter((path) => path.startsWith("test/"));
  return /process\.versions?\b/.test(source) || helpers.some((helper) => readsNodeVersion(helper, root, seen));
}

export function dependsOnNode(file, root = ROOT) {
  if (file.startsWith("test/") && !SAME_ON_EVERY_NODE.test(file)) return true;
  return NODE_BEHAVIOUR.test(sourceOf(file, root)) || readsNodeVersion(file, root);
}
