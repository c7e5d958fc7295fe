/**
 * The control store: all that `--db` holds besides traces. Keys, logins and approvals have classes of their own over
 * the same database.
 */

import type { Database } from "../database/database.ts";
import { Feedback } from "../feedback/store.ts";
import { DisabledRules } from "./disabled-rules.ts";
import { Findings, type TraceTable } from "./findings.ts";

export interface ControlStore {
  readonly findings: Findings;
  readonly feedback: Feedback;
  readonly disabledRules: DisabledRules;
  /** A number for each topic of the live channel, which changes when any collector changes that topic. */
  revisions(): Promise<{ topic: string; revision: number }[]>;
}

export function controlStore(db: Database, traces: TraceTable): ControlStore {
  return {
    findings: new Findings(db, traces),
    feedback: new Feedback(db),
    disabledRules: new DisabledRules(db),
    revisions: () => db.selectFrom("revisions").selectAll().execute(),
  };
}
