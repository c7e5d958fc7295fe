import { appendFileSync, existsSync, fstatSync, statSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import type { TraceDetail } from "../../collector/api-types.ts";
import { ATTR_TENANT_ID, ATTR_USER_ID } from "../../core/attributes.ts";
import { ConfigurationError } from "../../core/errors.ts";
import { warn } from "../../core/log.ts";
import { readPolicy } from "../../guards/parse-policy.ts";
import type { Policy } from "../../guards/policy.ts";
import { describeSearch, filesNear, findPolicyFile } from "../../policy/find.ts";
import { type CollectorClient, withCollector } from "../support/collector-client.ts";
import { printable, printJson } from "../support/format.ts";
import { findRuns } from "../support/stored-runs.ts";
import { type Case, parseCases, readTestFile } from "./cases.ts";
import { caseFromRuns } from "./from-trace.ts";
import { isolateProcess } from "./isolate.ts";
import { describeCase } from "./report.ts";
import { type CaseResult, notesOn, runCase } from "./run.ts";

export interface TestOptions {
  policy?: string;
  fromTrace?: string;
  json?: boolean;
}

const MAX_EARLIER_RUNS = 50;

const shortPath = (file: string): string => relative(process.cwd(), file);

/** The policy that an app beside the test file would find. */
function policyFor(testFile: string, named: string | undefined): Policy {
  const starts = [process.cwd(), dirname(resolve(testFile))];
  const file = named ? resolve(named) : findPolicyFile(starts);
  if (!file) throw new ConfigurationError(`${describeSearch(starts)}. Name a policy with --policy.`);
  return readPolicy(file);
}

async function runFile(file: string, options: TestOptions): Promise<boolean> {
  const cases = parseCases(readTestFile(file), file);
  const policy = policyFor(file, options.policy);
  const notes = notesOn(policy, cases);
  isolateProcess(policy);
  const results: CaseResult[] = [];
  for (const testCase of cases) {
    const result = await runCase(policy, testCase);
    results.push(result);
    if (!options.json) console.log(describeCase(result, file));
  }
  const failed = results.filter(({ passed }) => !passed).length;
  const summary = { file, policy: shortPath(policy.file as string), passed: cases.length - failed, failed };
  if (options.json) printJson({ ...summary, notes, cases: results });
  else {
    const lines = notes.map((note) => `Note: ${printable(note)}`);
    console.log(["", ...lines, `${summary.passed} passed, ${failed} failed, against ${summary.policy}.`].join("\n"));
  }
  return failed === 0;
}

/** Adds a case to the end of the file, and answers with it as the file then has it. */
function append(file: string, before: string, yaml: string): Case {
  const added = (before.trim() === "" ? "" : before.endsWith("\n") ? "\n" : "\n\n") + yaml;
  const written = before.includes("\r\n") ? added.replaceAll("\n", "\r\n") : added;
  const cases = parseCases(before + written, `${file} with this case added`);
  // After ">> belay.test.yaml", printing the case has added it.
  const [target, stdout] = [statSync(file, { throwIfNoEntry: false }), fstatSync(1)];
  if (target?.ino !== stdout.ino || target.dev !== stdout.dev) appendFileSync(file, written);
  return cases.at(-1) as Case;
}

/** The users and tenants that a run's spans name, or one empty text if they name none. */
function ownersOf({ spans }: TraceDetail): string[] {
  const named = spans
    .map(({ attributes }) => [attributes[ATTR_TENANT_ID], attributes[ATTR_USER_ID]])
    .filter((ids) => ids.some((id) => id !== undefined));
  return named.length > 0 ? named.map((ids) => JSON.stringify(ids)) : [""];
}

/** A run, after the earlier runs of its session, on which taint and limits depend. */
async function conversationUpTo(client: CollectorClient, id: string): Promise<TraceDetail[]> {
  const read = (traceId: string): Promise<TraceDetail> => client.trace(traceId);
  const run = await read(id);
  const { session, start_ms: start } = run.trace;
  const filter = session && { session, to: String(Math.floor(start)) };
  const earlier = filter ? await findRuns(client, filter, MAX_EARLIER_RUNS) : [];
  const ids = earlier.flatMap(({ trace_id }) => (trace_id === run.trace.trace_id ? [] : trace_id));
  const owners = new Set(ownersOf(run));
  // Two users who have the same session id have two sessions.
  const isOwn = (other: TraceDetail): boolean => ownersOf(other).some((owner) => owners.has(owner));
  return [...(await Promise.all(ids.reverse().map(read))).filter(isOwn), run];
}

async function addFromTrace(file: string, id: string, options: TestOptions): Promise<boolean> {
  if (id.trim() === "") throw new Error("the trace's id is empty. Is a variable unset?");
  const policy = policyFor(file, options.policy);
  const runs = await withCollector((client) => conversationUpTo(client, id));
  const before = existsSync(file) ? readTestFile(file) : "";
  const cases = /^\s*[^#\s]/m.test(before) ? parseCases(before, file) : [];
  const users = cases.flatMap((each) => [each, ...each.steps]).flatMap(({ user }) => user ?? []);
  const { yaml, gaps, lacksArguments } = caseFromRuns(runs, policy, users);
  for (const gap of gaps) warn(`the case is incomplete: ${printable(gap)}.`);
  const testCase = lacksArguments ? undefined : append(file, before, yaml);
  console.log(`\n${yaml.trimEnd()}`);
  if (!testCase) {
    warn(
      `the case was not added to ${file}. Fill it in, or record the run again with ` +
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true.",
    );
    return false;
  }
  isolateProcess(policy);
  const result = await runCase(policy, testCase);
  const cause = gaps.length > 0 ? "Fill in what is incomplete." : "The policy, or what came before the run, differs.";
  warn(`added the case to ${file}. ${result.passed ? "It passes." : `It does not pass yet. ${cause}`}`);
  if (!result.passed) console.error(describeCase(result, file));
  return result.passed;
}

/** Answers whether every case passed. */
export function testPolicy(named: string | undefined, options: TestOptions): Promise<boolean> {
  const [nearest = "belay.test.yaml"] = filesNear([process.cwd()], /^belay\.test\.ya?ml$/i);
  const file = named ?? shortPath(nearest);
  return options.fromTrace === undefined ? runFile(file, options) : addFromTrace(file, options.fromTrace, options);
}
