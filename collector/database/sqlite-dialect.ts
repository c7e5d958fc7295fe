/** Kysely over SQLite, with reads in this thread and writes in another, so that neither waits for the other. */
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Worker } from "node:worker_threads";
import {
  type CompiledQuery,
  type DatabaseConnection,
  type Driver,
  type QueryResult,
  SqliteDialect,
  type SqliteDialectConfig,
} from "kysely";
import { NAME } from "../../core/version.ts";
import { openSqlite } from "../../storage/sqlite.ts";
import { type Answer, executorFor, type Query } from "./sqlite-statements.ts";
import type { Order, Reply } from "./sqlite-writer.ts";

/** Has one user at a time, who has taken a turn. */
class WriterThread {
  private readonly workerData: object;
  private worker: Worker | undefined;
  private lastTurn: Promise<void> = Promise.resolve();

  constructor(workerData: object) {
    this.workerData = workerData;
  }

  /** Resolves to the function that ends the turn. A thread that has died is replaced only here, between transactions. */
  async takeTurn(): Promise<() => void> {
    const before = this.lastTurn;
    let end = (): void => {};
    this.lastTurn = new Promise((resolve) => {
      end = resolve;
    });
    await before;
    this.worker ??= this.start();
    return end;
  }

  tell(order: Order): Worker {
    if (!this.worker) throw new Error("the store's writer has stopped");
    this.worker.postMessage(order);
    return this.worker;
  }

  async ask(order: Order): Promise<Answer> {
    const [reply] = (await once(this.tell(order), "message")) as [Reply];
    if ("failure" in reply) throw new Error(reply.failure);
    return reply;
  }

  async close(): Promise<void> {
    await this.lastTurn;
    if (this.worker) await this.ask("close");
  }

  private start(): Worker {
    const root = dirname(createRequire(__filename).resolve(`${NAME}/package.json`));
    const resourceLimits = { maxYoungGenerationSizeMb: 8, maxOldGenerationSizeMb: 512 };
    const worker = new Worker(join(root, "dist", "sqlite-writer.cjs"), { workerData: this.workerData, resourceLimits });
    return worker.on("error", () => {
      this.worker = undefined;
    });
  }
}

class Session implements DatabaseConnection {
  private readonly read: (query: Query) => Answer;
  private readonly writer: WriterThread;
  private endTurn: (() => void) | undefined;
  private inTransaction = false;

  constructor(read: (query: Query) => Answer, writer: WriterThread) {
    this.read = read;
    this.writer = writer;
  }

  async executeQuery<Row>({ sql, parameters, query }: CompiledQuery): Promise<QueryResult<Row>> {
    if (!this.inTransaction && query.kind === "SelectQueryNode")
      return this.read({ sql, parameters }) as QueryResult<Row>;
    if (this.inTransaction && query.kind === "RawNode" && /^INSERT/.test(sql) && !/RETURNING/i.test(sql)) {
      // Nothing is learnt from a bulk insert but its failure, which the commit reports.
      this.writer.tell({ sql, parameters, unanswered: true });
      return { rows: [] };
    }
    return (await this.write({ sql, parameters })) as QueryResult<Row>;
  }

  async begin(): Promise<void> {
    // A deferred transaction fails, and does not wait, if another process writes between its read and its write.
    await this.write({ sql: "BEGIN IMMEDIATE", parameters: [] });
    this.inTransaction = true;
  }

  async write(order: Order): Promise<Answer> {
    this.endTurn ??= await this.writer.takeTurn();
    return this.writer.ask(order);
  }

  release(): void {
    this.endTurn?.();
  }

  streamQuery(): never {
    throw new Error("the store reads in pages, not streams");
  }
}

export function sqliteDialect(file: string, migrations: readonly string[]): SqliteDialect {
  const reader = openSqlite(file, migrations);
  const [read, writer] = [executorFor(reader), new WriterThread({ file, migrations })];
  const driver: Driver = {
    init: async () => {},
    acquireConnection: async () => new Session(read, writer),
    beginTransaction: (session: Session) => session.begin(),
    commitTransaction: async (session: Session) => void (await session.write({ sql: "COMMIT", parameters: [] })),
    rollbackTransaction: async (session: Session) => void (await session.write("rollback")),
    releaseConnection: async (session: Session) => session.release(),
    async destroy() {
      await writer.close();
      reader.close();
    },
  };
  return Object.assign(new SqliteDialect({} as SqliteDialectConfig), { createDriver: () => driver });
}
