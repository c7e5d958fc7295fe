import type { PolicyRules } from "./schema.ts";

export interface Policy {
  /** Every key is optional, so that an app with no policy file never loads the schema. */
  readonly rules: PolicyRules;
  /** What relative paths resolve against: the file's folder, or else the working directory. */
  readonly folder: string;
  readonly file?: string;
  /** Keeps the counts of guards made in code apart from the policy's own. */
  readonly scope?: string;
  /** Absent where there is no policy at all. */
  readonly hash?: string;
  /** For trying the policy out: its ledger and sessions start empty in memory, and it writes no receipts. */
  readonly sandbox?: boolean;
}

export function noPolicy(): Policy {
  return { rules: {}, folder: process.cwd() };
}
