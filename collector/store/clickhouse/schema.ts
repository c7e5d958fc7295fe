/**
 * Every table replaces rows of equal key, so a write can be repeated. A `day` is the day of receipt, and retention
 * drops those partitions. A label that a trace lacks is empty.
 */

export const DAY_MS = 86_400_000;
export const dayOf = (ms: number): number => Math.floor(ms / DAY_MS);
export const hourOf = (ms: number): number => Math.floor(ms / 3_600_000);
/** Times are stored as whole microseconds, since ClickHouse's readers of decimals may be off in the last digit. */
export const microsOf = (ms: number): number => Math.round(ms * 1000);

/** The tables that are partitioned by day. All but `texts` have a `trace_id`. */
export const DAILY_TABLES = [
  "texts",
  "text_uses",
  "mimori_events",
  "message_events",
  "trace_subjects",
  "spans",
] as const;
export type Table = (typeof DAILY_TABLES)[number] | "traces" | "migrations";

export const CALL_FIGURES = [
  "spans",
  "input_tokens",
  "output_tokens",
  "nano_usd",
  "unpriced",
  "errors",
  "vetoes",
  "micros",
] as const;

const TEXT = "String CODEC(ZSTD(3))";
const ID = "String CODEC(ZSTD)";
const WHOLE = "Int64 CODEC(T64, ZSTD)";
const NAME = "LowCardinality(String)";
/** An insert is on disk before it is answered, and a merged part before its sources are removed. */
const DURABLE = "fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1";
/** Rows are looked up by random keys, so few are read for each. */
const BY_KEY = `${DURABLE}, index_granularity = 512`;
const TEMPLATE = `text ${TEXT}, refs Array(String) CODEC(ZSTD)`;
const CONTENT = `content ${TEXT}, INDEX by_content content TYPE text(tokenizer = ngrams(3))`;
const CALLS = `Nested(name ${NAME}, spans Int64, input_tokens Int64, output_tokens Int64, nano_usd Int64,
  unpriced Int64, errors Int64, vetoes Int64, micros Int64)`;

const bloom = (column: string): string => `INDEX by_${column} ${column} TYPE bloom_filter(0.001) GRANULARITY 4`;

/** A statement's place in the list is its number, so the list only ever grows. Each can be run twice. */
export const MIGRATIONS: readonly ((engine: string) => string)[] = [
  (engine) => `
    CREATE TABLE IF NOT EXISTS spans (
      day UInt32, trace_id ${ID}, span_id ${ID}, revision UInt32, received_ms ${WHOLE}, start_us ${WHOLE},
      end_us ${WHOLE}, hours Array(UInt32) CODEC(ZSTD), user_id ${ID}, tenant ${ID}, session ${ID}, facts ${TEXT}, body ${TEXT},
      refs Array(String) CODEC(ZSTD), resource ${TEXT}, ${CONTENT}, ${bloom("trace_id")})
    ENGINE = ${engine}(revision) PARTITION BY day ORDER BY (trace_id, span_id) SETTINGS ${BY_KEY}`,
  (engine) => `
    CREATE TABLE IF NOT EXISTS texts (
      day UInt32, digest ${ID}, ${TEMPLATE}, ${CONTENT}, ${bloom("digest")})
    ENGINE = ${engine} PARTITION BY day ORDER BY digest SETTINGS ${BY_KEY}, index_granularity_bytes = 131072`,
  (engine) => `
    CREATE TABLE IF NOT EXISTS text_uses (
      day UInt32, digest ${ID}, trace_id ${ID}, span_id ${ID}, start_us ${WHOLE},
      earliness UInt64 MATERIALIZED bitNot(toUInt64(start_us)) CODEC(T64, ZSTD))
    ENGINE = ${engine}(earliness) PARTITION BY day ORDER BY (digest, trace_id) SETTINGS ${BY_KEY}`,
  (engine) => `
    CREATE TABLE IF NOT EXISTS traces (
      hour UInt32, trace_id ${ID}, version UInt64 CODEC(T64, ZSTD), superseded UInt8, name ${ID}, agent ${NAME},
      agent_id ${NAME}, framework ${NAME}, service ${NAME}, service_version ${NAME}, session ${ID},
      session_id UUID CODEC(ZSTD), run_id ${ID}, user_id ${ID}, tenant ${ID}, start_us ${WHOLE}, end_us ${WHOLE},
      opened_ms ${WHOLE}, received_ms ${WHOLE}, listed UInt8, runs ${WHOLE}, spans ${WHOLE}, input_tokens ${WHOLE},
      output_tokens ${WHOLE}, nano_usd ${WHOLE}, unpriced ${WHOLE}, errors ${WHOLE}, vetoes ${WHOLE},
      findings ${WHOLE}, micros ${WHOLE}, events ${WHOLE}, models ${CALLS}, tools ${CALLS}, state ${TEXT},
      ${["trace_id", "session", "session_id", "run_id", "user_id"].map(bloom)})
    ENGINE = ${engine}(version, superseded) ORDER BY (hour, trace_id) SETTINGS ${DURABLE}, index_granularity = 2048`,
  (engine) => `
    CREATE TABLE IF NOT EXISTS mimori_events (
      day UInt32, trace_id ${ID}, sequence_number ${WHOLE}, revision UInt32, open_until ${WHOLE},
      event_type ${NAME}, time_ms ${ID}, findings ${TEXT}, ${TEMPLATE})
    ENGINE = ${engine}(revision) PARTITION BY day ORDER BY (trace_id, sequence_number) SETTINGS ${BY_KEY}`,
  (engine) => `
    CREATE TABLE IF NOT EXISTS message_events (
      day UInt32, trace_id ${ID}, id ${ID}, span_id ${ID}, place ${WHOLE}, received_ms ${WHOLE},
      user_id ${ID}, tenant ${ID}, session ${ID}, ${TEMPLATE})
    ENGINE = ${engine} PARTITION BY day ORDER BY (trace_id, id, received_ms) SETTINGS ${BY_KEY}`,
  // Holds texts only while an erasure runs.
  (engine) => `
    CREATE TABLE IF NOT EXISTS erased_texts (day UInt32, digest String, text String, refs Array(String), content String)
    ENGINE = ${engine} ORDER BY (digest, day) SETTINGS ${DURABLE}`,
  (engine) => `
    CREATE TABLE IF NOT EXISTS trace_subjects (day UInt32, trace_id ${ID}, user_id ${ID}, tenant ${ID}, session ${ID})
    ENGINE = ${engine} PARTITION BY day ORDER BY (trace_id, user_id, tenant, session) SETTINGS ${DURABLE}`,
];
