import { sharedTexts } from "./shared-texts-migration.ts";

export type Dialect = "sqlite" | "postgres";

/** A key that SQLite uses as the row id, which saves an index. */
const rowId = (dialect: Dialect): string => (dialect === "sqlite" ? "INTEGER PRIMARY KEY" : "BIGINT PRIMARY KEY");
/** A rising key that the database gives, and never gives again. */
const serial = (dialect: Dialect): string =>
  dialect === "sqlite" ? "INTEGER PRIMARY KEY AUTOINCREMENT" : "BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY";
/** Text that sorts by its bytes, as SQLite's does, whatever the locale of a PostgreSQL server. */
const key = (dialect: Dialect): string => (dialect === "sqlite" ? "TEXT" : 'TEXT COLLATE "C"');

const NUMBER = "DOUBLE PRECISION NOT NULL";
const FIGURES = `runs ${NUMBER}, spans ${NUMBER}, input_tokens ${NUMBER}, output_tokens ${NUMBER},
  nano_usd ${NUMBER}, unpriced ${NUMBER}, errors ${NUMBER}, vetoes ${NUMBER}, findings ${NUMBER}, micros ${NUMBER},
  events ${NUMBER}`;

/** A migration's place in the list is its number, so the list only ever grows. */
export const MIGRATIONS: readonly ((dialect: Dialect) => string)[] = [
  (dialect) => `
    CREATE TABLE revisions (topic TEXT PRIMARY KEY, revision BIGINT NOT NULL);

    CREATE TABLE traces (
      id ${rowId(dialect)}, trace_id ${key(dialect)} NOT NULL UNIQUE, name TEXT NOT NULL, agent TEXT NOT NULL,
      service TEXT, version TEXT, session TEXT, session_id TEXT, run_id TEXT,
      start_ms ${NUMBER}, end_ms ${NUMBER}, opened_ms ${NUMBER}, received_ms ${NUMBER}, ${FIGURES},
      state TEXT NOT NULL);
    CREATE INDEX traces_by_start ON traces (start_ms, id);
    CREATE INDEX traces_by_agent ON traces (agent, start_ms, id);
    CREATE INDEX traces_by_receipt ON traces (received_ms);
    CREATE INDEX traces_by_session ON traces (session, start_ms, id) WHERE session IS NOT NULL;
    CREATE INDEX traces_by_run ON traces (run_id, start_ms, id) WHERE run_id IS NOT NULL;
    CREATE INDEX traces_with_errors ON traces (start_ms, id) WHERE errors > 0;
    CREATE INDEX traces_with_vetoes ON traces (start_ms, id) WHERE vetoes > 0;
    CREATE INDEX traces_with_findings ON traces (start_ms, id) WHERE findings > 0;
    CREATE INDEX traces_with_findings_by_agent ON traces (agent, start_ms, id) WHERE findings > 0;

    CREATE TABLE resources (id ${key(dialect)} PRIMARY KEY, seen_ms ${NUMBER}, attributes TEXT NOT NULL);
    CREATE TABLE spans (
      id ${serial(dialect)}, trace BIGINT NOT NULL, span_id ${key(dialect)} NOT NULL, parent_id TEXT, role TEXT NOT NULL,
      covered INTEGER NOT NULL, resource TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (trace, span_id));
    CREATE TABLE text_blocks (
      id ${rowId(dialect)}, after_id BIGINT NOT NULL, parts INTEGER NOT NULL, micros ${NUMBER}, nano_usd ${NUMBER},
      traces TEXT NOT NULL);
    CREATE INDEX text_blocks_in_brief ON text_blocks (id, parts, micros, nano_usd);
    CREATE TABLE text_filters (id ${rowId(dialect)}, bits ${dialect === "sqlite" ? "BLOB" : "BYTEA"} NOT NULL);

    CREATE TABLE rollups (
      grain INTEGER NOT NULL, agent ${key(dialect)} NOT NULL, dimension ${key(dialect)} NOT NULL, bucket BIGINT NOT NULL,
      name ${key(dialect)} NOT NULL, ${FIGURES}, PRIMARY KEY (grain, agent, dimension, bucket, name))
      ${dialect === "sqlite" ? "WITHOUT ROWID" : ""};
    CREATE TABLE agents (
      id TEXT PRIMARY KEY, name TEXT NOT NULL, framework TEXT, start_ms ${NUMBER}, end_ms ${NUMBER},
      sessions ${NUMBER}, ${FIGURES});
    CREATE INDEX agents_by_end ON agents (end_ms);
    CREATE TABLE sessions (
      id ${key(dialect)} PRIMARY KEY, agent TEXT NOT NULL, name TEXT NOT NULL, start_ms ${NUMBER}, end_ms ${NUMBER},
      ${FIGURES});
    CREATE INDEX sessions_by_end ON sessions (end_ms, id);
    CREATE INDEX sessions_by_agent ON sessions (agent, end_ms, id);

    CREATE TABLE findings (
      id ${key(dialect)} PRIMARY KEY, trace BIGINT NOT NULL, span_id TEXT NOT NULL, span_name TEXT NOT NULL,
      sequence_number BIGINT, time_ms ${NUMBER}, rule TEXT NOT NULL, category TEXT NOT NULL, severity TEXT NOT NULL,
      surface TEXT NOT NULL, source TEXT NOT NULL, stopped INTEGER NOT NULL, quoted INTEGER NOT NULL,
      resolved_ms DOUBLE PRECISION);
    CREATE INDEX findings_by_time ON findings (time_ms, id);
    CREATE INDEX findings_by_trace ON findings (trace);
    CREATE INDEX findings_by_severity ON findings (severity, time_ms, id);
    CREATE INDEX findings_by_rule ON findings (rule, time_ms, id);
    CREATE INDEX findings_by_category ON findings (category, time_ms, id);
    CREATE INDEX findings_by_source ON findings (source, time_ms, id);
    CREATE INDEX findings_open ON findings (time_ms, id) WHERE resolved_ms IS NULL;
    CREATE INDEX findings_resolved ON findings (time_ms, id) WHERE resolved_ms IS NOT NULL;
    CREATE TABLE finding_counts (
      rule TEXT NOT NULL, severity TEXT NOT NULL, total ${NUMBER}, unresolved ${NUMBER}, PRIMARY KEY (rule, severity));
    CREATE TABLE deliveries (
      id TEXT PRIMARY KEY, target TEXT NOT NULL, finding TEXT NOT NULL, attempts INTEGER NOT NULL, due_ms ${NUMBER});
    CREATE INDEX deliveries_by_due ON deliveries (due_ms);
    CREATE TABLE disabled_rules (name TEXT PRIMARY KEY);

    CREATE TABLE mimori_events (
      trace_id ${key(dialect)} NOT NULL, sequence_number BIGINT NOT NULL, event_type TEXT NOT NULL, time_ms ${NUMBER},
      open_until BIGINT NOT NULL, findings TEXT NOT NULL, payload TEXT NOT NULL, PRIMARY KEY (trace_id, sequence_number));
    CREATE INDEX mimori_events_by_end ON mimori_events (trace_id, open_until, sequence_number);
    CREATE TABLE message_events (
      trace_id ${key(dialect)} NOT NULL, id ${key(dialect)} NOT NULL, span_id TEXT NOT NULL, place INTEGER NOT NULL,
      received_ms ${NUMBER}, body TEXT NOT NULL, PRIMARY KEY (trace_id, id));
    CREATE INDEX message_events_by_receipt ON message_events (received_ms);

    CREATE TABLE ingest_keys (
      id TEXT PRIMARY KEY, name TEXT NOT NULL, prefix TEXT NOT NULL, digest TEXT NOT NULL UNIQUE,
      spans_per_minute ${NUMBER}, created_ms ${NUMBER},
      expires_ms DOUBLE PRECISION, last_used_ms DOUBLE PRECISION, revoked_ms DOUBLE PRECISION);
    CREATE TABLE logins (digest TEXT PRIMARY KEY, expires_ms ${NUMBER})`,
  (dialect) => `
    CREATE TABLE approvals (
      id ${key(dialect)} PRIMARY KEY, tool TEXT NOT NULL, arguments TEXT NOT NULL, reasons TEXT NOT NULL, agent TEXT,
      session_id TEXT, call_id TEXT, trace_id TEXT, span_id TEXT, key_id TEXT, created_ms ${NUMBER}, expires_ms ${NUMBER},
      status TEXT NOT NULL, decided_by TEXT, decided_ms DOUBLE PRECISION, note TEXT);
    CREATE INDEX approvals_by_time ON approvals (created_ms);
    CREATE INDEX approvals_by_outcome ON approvals (status, created_ms);
    CREATE INDEX approvals_by_status ON approvals (status, expires_ms)`,
  () => "CREATE INDEX runs_by_start ON traces (start_ms, id) WHERE runs > 0",
  () => `
    ALTER TABLE approvals ADD COLUMN user_id TEXT;
    ALTER TABLE approvals ADD COLUMN tenant TEXT;
    ALTER TABLE approvals ADD COLUMN key_name TEXT;
    ALTER TABLE approvals ADD COLUMN digest TEXT;
    ALTER TABLE approvals ADD COLUMN waiting_until_ms DOUBLE PRECISION;
    ALTER TABLE approvals ADD COLUMN used_ms DOUBLE PRECISION;
    ALTER TABLE approvals ADD COLUMN used_by TEXT;
    ALTER TABLE approvals ADD COLUMN notice_due_ms DOUBLE PRECISION;
    CREATE INDEX approvals_by_notice ON approvals (notice_due_ms) WHERE notice_due_ms IS NOT NULL;
    CREATE INDEX approvals_by_digest ON approvals (digest, expires_ms) WHERE used_ms IS NULL;
    CREATE UNIQUE INDEX approvals_one_pending ON approvals (digest) WHERE status = 'pending';
    ALTER TABLE deliveries ADD COLUMN approval TEXT`,
  () => `
    ALTER TABLE traces ADD COLUMN user_id TEXT;
    ALTER TABLE traces ADD COLUMN tenant TEXT;
    CREATE INDEX traces_by_user ON traces (user_id, start_ms, id) WHERE user_id IS NOT NULL;
    CREATE INDEX traces_by_tenant ON traces (tenant, start_ms, id) WHERE tenant IS NOT NULL`,
  (dialect) => `
    CREATE TABLE operators (
      id TEXT PRIMARY KEY, name TEXT NOT NULL, name_key TEXT NOT NULL, role TEXT NOT NULL, digest TEXT UNIQUE,
      email TEXT, issuer TEXT, subject TEXT,
      created_ms ${NUMBER}, last_used_ms DOUBLE PRECISION, revoked_ms DOUBLE PRECISION);
    CREATE UNIQUE INDEX operators_by_name ON operators (name_key) WHERE revoked_ms IS NULL;
    CREATE UNIQUE INDEX operators_by_email ON operators (email) WHERE revoked_ms IS NULL;
    CREATE UNIQUE INDEX operators_by_subject ON operators (subject) WHERE revoked_ms IS NULL;
    ALTER TABLE logins ADD COLUMN operator_id TEXT;
    CREATE TABLE audit_log (
      id ${serial(dialect)}, time_ms ${NUMBER}, operator_id TEXT NOT NULL, operator TEXT NOT NULL, role TEXT NOT NULL,
      action TEXT NOT NULL, target TEXT NOT NULL, search_text TEXT NOT NULL, details TEXT NOT NULL);
    ALTER TABLE approvals ADD COLUMN search_text TEXT`,
  sharedTexts,
  // The numbers start high, so that none is also that of a row in `traces`.
  (dialect) => `
    CREATE TABLE flagged_traces (
      id ${serial(dialect)}, trace_id ${key(dialect)} NOT NULL UNIQUE, agent TEXT NOT NULL, session TEXT,
      findings ${NUMBER}, version ${NUMBER}, received_ms ${NUMBER});
    ${
      dialect === "sqlite"
        ? `INSERT INTO sqlite_sequence (name, seq) VALUES ('flagged_traces', ${2 ** 50})`
        : `ALTER TABLE flagged_traces ALTER id RESTART WITH ${2 ** 50}`
    };
    CREATE INDEX flagged_traces_by_agent ON flagged_traces (agent);
    CREATE INDEX flagged_traces_by_receipt ON flagged_traces (received_ms);
    CREATE TABLE leases (name ${key(dialect)} PRIMARY KEY, holder TEXT NOT NULL, expires_ms ${NUMBER})`,
  (dialect) => `
    CREATE TABLE stops (
      id TEXT PRIMARY KEY, kind TEXT NOT NULL, subject TEXT NOT NULL, tenant TEXT, reason TEXT, stopped_by TEXT NOT NULL,
      created_ms ${NUMBER});
    CREATE TABLE feedback (
      trace_id ${key(dialect)} NOT NULL, id ${key(dialect)} NOT NULL, name TEXT NOT NULL, score DOUBLE PRECISION, label TEXT,
      comment TEXT, user_id TEXT, tenant TEXT, session_id TEXT, time_ms ${NUMBER}, PRIMARY KEY (trace_id, id));
    CREATE INDEX feedback_by_time ON feedback (time_ms);
    CREATE TABLE notices (id TEXT PRIMARY KEY, quiet_until_ms ${NUMBER});
    ALTER TABLE deliveries ADD COLUMN notice TEXT`,
];
