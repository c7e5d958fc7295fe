import { z } from "zod";
import { choice, section } from "../../../policy/section.ts";
import { toSeconds } from "./seconds.ts";

const SPAN_HELP = "write a number of seconds, or a number and a unit such as 90s, 15m, 12h or 30d.";

const seconds = z.preprocess(
  toSeconds,
  z.custom<number>((value) => Number.isFinite(value) && (value as number) >= 0, SPAN_HELP),
);
const text = z.string().min(1, "write a value, or remove the key.");

/** The keys that say where a section's data lives. */
export const storageKeys = {
  storage: choice(["memory", "file", "sqlite", "redis", "postgres"]).optional().describe("The kind of store."),
  path: text.optional().describe("The SQLite file. Default: `ledger.db` in the app's state folder."),
  url: text.optional().describe("The address of Redis, or of any node of a cluster."),
  url_env: text.optional().describe("The variable that holds it."),
  prefix: z.string().optional().describe("Keeps apart the apps that share a Redis."),
  allow_data_loss: z.boolean().optional().describe("Accepts a Redis that may forget."),
  dsn: text.optional().describe("The address of PostgreSQL or PgBouncer."),
  dsn_env: text.optional().describe("The variable that holds it."),
  table: z
    .string()
    .regex(/^[a-z][a-z0-9_]*$/, "use lower-case letters, digits and underscores.")
    .optional()
    .describe("Keeps apart the apps that share a database."),
  retention: seconds
    .optional()
    .describe("How long values are kept, such as `30d`. Default: for ever, and `7d` for sessions."),
};

const ledgerKeys = {
  ...storageKeys,
  in_flight_ttl: seconds.nullish().describe("The lease on a running call's claim. Default: 30 seconds."),
  max_wait: seconds.optional().describe("How long a duplicate waits for the first call. Default: 300 seconds."),
};
const ledgerOptions = section(ledgerKeys);

/** An address beside no `storage` would otherwise be ignored, and the data would stay on one machine. */
export function withStorageNamed<Schema extends z.ZodType<StorageRules>>(schema: Schema): Schema {
  return schema.superRefine((rules, context) => {
    const server = (rules.url ?? rules.url_env) ? "redis" : (rules.dsn ?? rules.dsn_env) ? "postgres" : undefined;
    if (server && !rules.storage) context.addIssue({ code: "custom", message: `add "storage: ${server}".` });
  });
}

/** A list of names, where one name may stand alone. */
const names = z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(text));
const namesOrAll = names.transform((list) => (list.length === 1 && list[0]?.toLowerCase() === "all" ? "all" : list));

/** `true` is the same as no overrides. Not a union, whose errors would not name the key at fault. */
const ledgerSwitch = z.unknown().transform((value, context): LedgerRules | false => {
  if (value === false || value === null) return false;
  const parsed = ledgerOptions.safeParse(value === true ? {} : value);
  if (typeof value !== "object" && value !== true) {
    context.addIssue({ code: "custom", message: "write true, false, or storage settings indented below it." });
  } else for (const issue of parsed.error?.issues ?? []) context.addIssue({ ...issue });
  return parsed.data ?? z.NEVER;
});

/** What an entry under `tools` or `tasks` may say about the ledger. */
export const ledgeredKeys = {
  ledger: ledgerSwitch
    .optional()
    .describe("`true` or store keys: it runs at most once. `false` exempts an exact name."),
  id_from: names.optional().describe("The arguments that make its business key. Turns the ledger on."),
  previous_id_from: z
    .preprocess((value) => (Array.isArray(value) && value.some(Array.isArray) ? value : [value]), z.array(names))
    .optional()
    .describe("What `id_from` used to be."),
  exact_ids: z.boolean().optional().describe("Ids that differ only in case are different ids."),
  reconcile: text.optional().describe("A module whose default export settles unknown outcomes."),
  audit_receipt: z.boolean().optional().describe("Whether its calls get receipts."),
};

const taskSchema = section({
  ...ledgeredKeys,
  effect: choice(["idempotent", "irreversible"])
    .optional()
    .describe("An `idempotent` task may start over after an error."),
});

export const ledgerSections = {
  action_ledger: withStorageNamed(
    section({ ...ledgerKeys, tools: namesOrAll.optional().describe("The tools to ledger, or `all`.") }),
  )
    .optional()
    .describe("The ledger of tool calls. Other sections use its store unless they name one."),
  task_ledger: withStorageNamed(
    section({ ...ledgerKeys, tasks: namesOrAll.optional().describe("The tasks to ledger, or `all`.") }),
  )
    .optional()
    .describe("The ledger of tasks."),
  tasks: z
    .record(
      z.string(),
      z.preprocess((rules) => rules ?? {}, taskSchema),
    )
    .optional()
    .describe("Settings by task name."),
  sessions: withStorageNamed(section(storageKeys)).optional().describe("Where counts, quotas and taint are kept."),
};

export type StorageRules = z.output<z.ZodObject<typeof storageKeys>>;
export type LedgerRules = z.output<typeof ledgerOptions>;
