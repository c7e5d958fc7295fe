import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { ConfigurationError } from "../../core/errors.ts";
import { errorMessage, exitMisconfigured, warn } from "../../core/log.ts";
import { type Check, defineGuard, type Guard, type GuardDefinition } from "../../core/pipeline/guard.ts";
import { runtime } from "../../core/runtime.ts";
import type { Policy } from "../policy/policy.ts";
import { definitionOf, outsideGuards } from "./index.ts";

async function importGuard(file: string, exported: string): Promise<GuardDefinition> {
  // Module hooks are installed after the policy is read, and must see whatever the guard imports.
  await Promise.resolve();
  const module = await import(pathToFileURL(file).href);
  const guard = module[exported] ?? module.default?.[exported];
  if (!guard) throw new TypeError(`It has no export "${exported}".`);
  return definitionOf(guard);
}

/** Stands in for a guard that is still loading, or never will: each check waits for it, and so fails closed. */
function awaiting(name: string, loading: Promise<GuardDefinition>): Guard {
  const when =
    <Subject, Value>(pick: (guard: GuardDefinition) => Check<Subject, Value> | undefined): Check<Subject, Value> =>
    async (subject) =>
      pick(await loading)?.(subject);
  return defineGuard({
    name,
    tool: { arguments: when(({ tool }) => tool?.arguments), result: when(({ tool }) => tool?.result) },
    model: { input: when(({ model }) => model?.input), output: when(({ model }) => model?.output) },
    agent: { output: when(({ agent }) => agent?.output) },
  });
}

function moduleGuard(entry: string, { folder, file: policyFile = "policy" }: Policy): Guard {
  const [path = "", exported = "default"] = entry.split(/#(?=[\w$]+$)/);
  const file = resolve(folder, path);
  if (!existsSync(file)) throw new ConfigurationError(`${policyFile}: guards: there is no ${file}. Check the path.`);
  const report = runtime.tracing ? warn : exitMisconfigured;
  const loading = importGuard(file, exported);
  let guard = awaiting(entry, loading);
  loading.then(
    (definition) => {
      guard = defineGuard(definition);
    },
    (error) => report(`${policyFile}: guards: cannot load ${entry}. ${errorMessage(error)}`),
  );
  return outsideGuards({ ...guard, onStart: (span, context) => guard.onStart(span, context) });
}

/** The guards that the policy's `guards` list names, each as `path` or `path#export`. */
export function moduleGuards(policy: Policy): Guard[] | undefined {
  return policy.rules.guards?.map((entry) => moduleGuard(entry, policy));
}
