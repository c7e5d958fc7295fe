import type { HttpBindings } from "@hono/node-server";
import type { Policy } from "../guards/policy.ts";
import type { Keys } from "./access/keys.ts";
import type { Logins } from "./access/logins.ts";
import type { Provider } from "./access/oidc/provider.ts";
import type { OidcOptions } from "./access/oidc/settings.ts";
import type { Operators } from "./access/operators.ts";
import type { Identity } from "./access/types.ts";
import type { IngestKey } from "./api-types.ts";
import type { Approvals } from "./approvals/store.ts";
import type { ControlStore } from "./control/index.ts";
import type { Database } from "./database/database.ts";
import type { Decisions } from "./decisions/index.ts";
import type { BodyQueue } from "./ingest/body-queue.ts";
import type { Ingest } from "./ingest/index.ts";
import type { Stops } from "./stops/store.ts";
import type { TraceStore } from "./store/trace-store.ts";

export interface CollectorOptions extends OidcOptions {
  readonly host: string;
  readonly port: number;
  /** A SQLite file or a PostgreSQL URL. */
  readonly db?: string;
  /** A ClickHouse URL, where spans are kept in place of `db`. */
  readonly traces?: string;
  /** Host names to serve besides loopback's. */
  readonly allowHost?: readonly string[];
  /** Asks for an ingest key on loopback too. */
  readonly requireKey?: boolean;
  /** Decides tool calls, and gives stored spans their rules, prices and redaction. */
  readonly policy?: Policy;
  /** Traces are kept for ever unless this is above zero. */
  readonly retentionDays?: number;
  readonly webhook?: readonly string[];
  /** Thresholds that the webhooks are told of, such as `errors=10/5m`. */
  readonly alert?: readonly string[];
  /** Where people open the dashboard, for the links in notices. */
  readonly publicUrl?: URL;
  /** Passes spans on to the MIMORI server that the environment names. */
  readonly forward?: boolean;
}

export interface Stores {
  readonly traces: TraceStore;
  readonly control: ControlStore;
}

/** What routes work with. */
export interface Services extends Stores {
  readonly options: CollectorOptions;
  /** The control store's database. Traces may be elsewhere, so ask `traces` for them. */
  readonly db: Database;
  readonly bodyQueue: BodyQueue;
  readonly ingest: Ingest;
  readonly approvals: Approvals;
  readonly decisions: Decisions;
  readonly stops: Stops;
  readonly keys: Keys;
  readonly operators: Operators;
  readonly logins: Logins;
  readonly oidc: Provider | undefined;
  /** Aborted when the collector begins to stop. Long polls and timers end on it. */
  readonly stopping: AbortSignal;
}

export interface Env {
  Bindings: HttpBindings;
  Variables: { key: IngestKey | undefined; operator: Identity };
}
