import { randomUUID } from "node:crypto";
import { unescape as decoded } from "node:querystring";
import type { ClickHouseClient, ClickHouseSettings } from "@clickhouse/client";
import { ConfigurationError } from "../../../core/errors.ts";
import { errorMessage } from "../../../core/log.ts";
import { MIGRATIONS, type Table } from "./schema.ts";
import { raw, type Sql, sql } from "./sql.ts";

const STALL_MS = 30_000;
/** A removal rewrites every part that has one of the rows. */
const REMOVAL_MS = 3_600_000;
const PROTOCOLS: Record<string, [scheme: string, port: string]> = {
  "clickhouse:": ["http", "8123"],
  "clickhouses:": ["https", "8443"],
};
const NATIVE_PORTS = ["9000", "9440"];

const SETTINGS: ClickHouseSettings = {
  // A server's profile may have inserts answered before they are written.
  async_insert: 0,
  // Otherwise an error can come after a status of 200.
  wait_end_of_query: 1,
  max_query_size: String(64 * 1024 * 1024),
  output_format_json_quote_64bit_integers: 0,
  // A sum is named for its column, as the rows of the other back ends are.
  prefer_column_name_to_alias: 1,
};

/** By the engine of the database. `Shared` is ClickHouse Cloud's. */
const ENGINE_SETTINGS: Record<string, ClickHouseSettings> = {
  Replicated: { insert_quorum: "auto" },
  Shared: { select_sequential_consistency: "1" },
};

function optionsOf(location: string) {
  const url = URL.canParse(location) ? new URL(location) : undefined;
  const [scheme, port] = PROTOCOLS[url?.protocol ?? ""] ?? [];
  const database = url?.pathname.slice(1) || "belay";
  if (!url?.hostname || !scheme || url.search || url.hash || !/^\w+$/.test(database)) {
    throw new ConfigurationError(
      "--traces takes clickhouse://user:password@host:8123/database, or clickhouses:// for TLS.",
    );
  }
  if (NATIVE_PORTS.includes(url.port)) {
    throw new ConfigurationError(`--traces needs ClickHouse's HTTP port, usually ${port}, and not ${url.port}.`);
  }
  const [username, password] = [decoded(url.username) || "default", decoded(url.password)];
  return { url: `${scheme}://${url.hostname}:${url.port || port}`, username, password, database };
}

export class ClickHouse {
  private readonly client: ClickHouseClient;
  private readonly isReplicated: boolean;

  constructor(client: ClickHouseClient, isReplicated: boolean) {
    this.client = client;
    this.isReplicated = isReplicated;
  }

  async rows<Row>(query: Sql): Promise<Row[]> {
    const abort_signal = AbortSignal.timeout(STALL_MS);
    return (await this.client.query({ ...query.compile(), format: "JSONEachRow", abort_signal })).json<Row>();
  }

  async column<Value = string>(query: Sql): Promise<Value[]> {
    return (await this.rows<Record<string, Value>>(query)).map((row) => Object.values(row)[0] as Value);
  }

  async insert(table: Table, values: readonly object[]): Promise<void> {
    if (values.length === 0) return;
    // A replicated table would drop a block that it has seen before, even if its rows were erased since.
    const clickhouse_settings = { insert_deduplication_token: randomUUID() };
    const abort_signal = AbortSignal.timeout(STALL_MS);
    await this.client.insert({ table, values, format: "JSONEachRow", clickhouse_settings, abort_signal });
  }

  /** Resolves once the change is made on every replica. */
  async command(statement: Sql): Promise<void> {
    const clickhouse_settings = { mutations_sync: "2", alter_sync: "2", insert_deduplication_token: randomUUID() };
    await this.client.command({ ...statement.compile(), clickhouse_settings });
  }

  /** Waits until this replica has all that was inserted at the others. */
  async catchUp(table: Table): Promise<void> {
    if (!this.isReplicated) return;
    const query = `SYSTEM SYNC REPLICA ${table} LIGHTWEIGHT`;
    await this.client.command({ query, abort_signal: AbortSignal.timeout(STALL_MS) });
  }

  close(): Promise<void> {
    return this.client.close();
  }

  async migrate(): Promise<void> {
    const engine = `${this.isReplicated ? "Replicated" : ""}ReplacingMergeTree`;
    await this.command(raw(`CREATE TABLE IF NOT EXISTS migrations (number UInt32) ENGINE = ${engine} ORDER BY number`));
    const [done = 0] = await this.column<number>(sql`SELECT max(number) FROM migrations`);
    if (done > MIGRATIONS.length) throw new Error("a newer Belay made its tables. Upgrade this one.");
    for (const migration of MIGRATIONS.slice(done)) await this.command(raw(migration(engine)));
    if (done < MIGRATIONS.length) await this.insert("migrations", [{ number: MIGRATIONS.length }]);
  }
}

/** Connects, and makes the database and the tables that are missing. A `Replicated` database gets replicated tables. */
export async function openClickHouse(location: string): Promise<ClickHouse> {
  const { database, ...server } = optionsOf(location);
  const { createClient, ClickHouseLogLevel } = await import("@clickhouse/client");
  // The client's log quotes queries' parameters, which are users' text.
  const options = {
    ...server,
    application: "belay",
    request_timeout: REMOVAL_MS,
    log: { level: ClickHouseLogLevel.OFF },
  };
  const outside = new ClickHouse(createClient(options), false);
  let store: ClickHouse | undefined;
  try {
    const [engine] = await outside.column(sql`SELECT engine FROM system.databases WHERE name = ${database}`);
    if (engine === undefined) await outside.command(raw(`CREATE DATABASE IF NOT EXISTS "${database}"`));
    const clickhouse_settings = { ...SETTINGS, ...ENGINE_SETTINGS[engine ?? ""] };
    store = new ClickHouse(createClient({ ...options, database, clickhouse_settings }), engine === "Replicated");
    await store.migrate();
    return store;
  } catch (error) {
    await store?.close();
    const cause = errorMessage(error) || (error as NodeJS.ErrnoException).code;
    throw new Error(`cannot open the store in ClickHouse at ${server.url}: ${cause}`);
  } finally {
    await outside.close();
  }
}
