import { runtime } from "../core/runtime.ts";
import { modeFromEnv } from "../core/settings.ts";
import { enforcementOf } from "../guards/index.ts";
import { findPolicyFile } from "../guards/policy/find.ts";
import { noPolicy, type Policy } from "../guards/policy/policy.ts";

/** The YAML parser and the schema load only in a process that has a policy. */
const parser = (): typeof import("../guards/policy/parse.ts") => require("../guards/policy/parse.ts");

/** Puts the process's policy file, or the defaults where it has none, in force. */
export function startPolicy(): Policy {
  const file = findPolicyFile();
  const policy = file ? parser().readPolicy(file) : noPolicy();
  runtime.enforcement = enforcementOf(policy, modeFromEnv());
  return policy;
}
