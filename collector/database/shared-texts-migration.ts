import type { Dialect } from "./migrations.ts";

/** Makes the tables in which spans share their texts. `store/sql/move-spans.ts` then moves the stored spans there. */
export function sharedTexts(dialect: Dialect): string {
  const [id, key, bytes, noRowId] =
    dialect === "sqlite"
      ? ["id INTEGER PRIMARY KEY", "TEXT", "BLOB", "WITHOUT ROWID"]
      : ["id BIGINT PRIMARY KEY", 'TEXT COLLATE "C"', "BYTEA", ""];
  const number = "DOUBLE PRECISION NOT NULL";
  const ownTables = {
    sqlite: "CREATE TABLE row_ids (last BIGINT NOT NULL); INSERT INTO row_ids VALUES (0)",
    postgres: `
      CREATE SEQUENCE row_ids;
      CREATE SEQUENCE trace_ids;
      SELECT setval('trace_ids', coalesce(max(id), 0) + 1, false) FROM traces;
      CREATE UNLOGGED TABLE trace_locks (trace_id ${key} PRIMARY KEY);
      CREATE TABLE pending_sums (${id} GENERATED ALWAYS AS IDENTITY, changes TEXT NOT NULL);
      ALTER TABLE texts ALTER body SET STORAGE MAIN;
      ALTER TABLE finding_counts DROP CONSTRAINT finding_counts_pkey, ADD ${id} GENERATED ALWAYS AS IDENTITY`,
  };
  return `
    ALTER TABLE spans RENAME TO unmoved_spans;
    CREATE TABLE spans (
      ${id}, trace BIGINT NOT NULL, span_id ${key} NOT NULL, parent_id TEXT, role TEXT NOT NULL,
      covered INTEGER NOT NULL, start_ms ${number}, minus_end_ms ${number}, resource BIGINT NOT NULL, refs TEXT,
      body TEXT NOT NULL, UNIQUE (trace, span_id));
    CREATE INDEX spans_in_order ON spans (trace, start_ms, minus_end_ms, span_id);

    CREATE TABLE texts (${id}, digest ${key} NOT NULL, size INTEGER NOT NULL, refs TEXT, body ${bytes} NOT NULL);
    CREATE INDEX texts_by_digest ON texts (digest);
    CREATE TABLE text_uses (text BIGINT NOT NULL, owner BIGINT NOT NULL, PRIMARY KEY (text, owner)) ${noRowId};
    CREATE INDEX text_uses_by_owner ON text_uses (owner);
    ALTER TABLE mimori_events ADD COLUMN refs TEXT;
    ALTER TABLE message_events ADD COLUMN refs TEXT;
    CREATE INDEX message_events_by_span ON message_events (trace_id, span_id);
    CREATE TABLE trace_subjects (
      kind ${key} NOT NULL, name ${key} NOT NULL, trace BIGINT NOT NULL, PRIMARY KEY (kind, name, trace)) ${noRowId};
    CREATE INDEX trace_subjects_by_trace ON trace_subjects (trace);

    DROP TABLE text_blocks;
    DELETE FROM text_filters;
    CREATE TABLE text_blocks (
      ${id}, parts INTEGER NOT NULL, weight INTEGER NOT NULL, made_ms ${number}, micros ${number}, nano_usd ${number},
      traces TEXT NOT NULL, spans TEXT NOT NULL, texts TEXT NOT NULL);
    CREATE INDEX text_blocks_in_brief ON text_blocks (id, parts, micros, nano_usd, made_ms);
    CREATE INDEX text_blocks_waiting ON text_blocks (id, weight) WHERE parts = 0;
    ${ownTables[dialect]}`;
}
