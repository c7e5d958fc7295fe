/** The thread that writes to SQLite, so that the next requests are decoded while a commit waits for the disk. */
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { openSqlite } from "../../storage/sqlite.ts";
import { type Answer, executorFor, type Query } from "./sqlite-statements.ts";

/** A query that is `unanswered` gets no reply. If it fails, so does every other up to the rollback. */
export type Order = (Query & { readonly unanswered?: boolean }) | "rollback" | "close";
export type Reply = Answer | { readonly failure: string };

const port = parentPort as MessagePort;
const database = openSqlite(workerData.file, workerData.migrations);
// An index page that many commits change is then copied to the main file once.
database.exec("PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 67108864");
// The driver would have VACUUM build its copy of the file in memory.
database.exec("PRAGMA temp_store = FILE");
const execute = executorFor(database);
let failed: Reply | undefined;

function obey(order: Order): Reply {
  if (typeof order !== "string") return failed ?? execute(order);
  failed = undefined;
  if (order === "close") database.close();
  else if (database.inTransaction) database.exec("ROLLBACK");
  return { rows: [] };
}

port.on("message", (order: Order) => {
  const unanswered = typeof order !== "string" && order.unanswered;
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
