/** The thread that writes to SQLite, so that the next requests are decoded while a commit waits for the disk. */
import { statSync } from "node:fs";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { BUSY_TIMEOUT_MS, openSqlite } from "../../storage/sqlite.ts";
import { type Answer, executorFor, type Query } from "./sqlite-statements.ts";

/** A query that is `unanswered` gets no reply. If it fails, so does every other up to the rollback. */
export type Order = (Query & { readonly unanswered?: boolean }) | "rollback" | "close";
export type Reply = Answer | { readonly failure: string };

const IDLE_MS = 700;
const MAX_IDLE_LOG_BYTES = 256 * 1024;

const port = parentPort as MessagePort;
const database = openSqlite(workerData.file, workerData.migrations);
// An index page that many commits change is then copied to the main file once.
database.exec("PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 67108864");
// The driver would have VACUUM build its copy of the file in memory.
database.exec("PRAGMA temp_store = FILE");
const execute = executorFor(database);
let failed: Reply | undefined;

/** A burst of writes leaves a log several times their size. This waits for no reader, and so may do nothing. */
function emptyLog(): void {
  if (database.inTransaction) return;
  try {
    database.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
  } catch {
    // The log keeps what a full disk could not take.
  }
  database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
}

const whenIdle = setTimeout(() => {
  if ((statSync(`${workerData.file}-wal`, { throwIfNoEntry: false })?.size ?? 0) > MAX_IDLE_LOG_BYTES) emptyLog();
}, IDLE_MS).unref();

function obey(order: Order): Reply {
  if (typeof order !== "string") return failed ?? execute(order);
  failed = undefined;
  if (order === "close") {
    clearTimeout(whenIdle);
    emptyLog();
    database.close();
  } else if (database.inTransaction) database.exec("ROLLBACK");
  return { rows: [] };
}

port.on("message", (order: Order) => {
  const unanswered = typeof order !== "string" && order.unanswered;
  whenIdle.refresh();
  let reply: Reply;
  try {
    reply = obey(order);
  } catch (error) {
    reply = { failure: (error as Error).message };
    if (unanswered) failed = reply;
  }
  if (!unanswered) port.postMessage(reply);
  if (order === "close") port.close();
});
