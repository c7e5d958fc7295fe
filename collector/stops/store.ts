import { EventEmitter, once } from "node:events";
import type { Kysely } from "kysely";
import { digest } from "../../core/digest.ts";
import { StopList, stopDigest } from "../../core/pipeline/stops.ts";
import type { Log } from "../access/audit-log.ts";
import { type Database, touch } from "../database/database.ts";
import { notFound, Refusal } from "../http.ts";
import { describeStop } from "./describe.ts";
import type { Stop } from "./types.ts";

/** Every agent is sent the whole list at each change. */
const MAX_STOPS = 10_000;

const tableIn = (db: Database) => db as unknown as Kysely<{ stops: Stop }>;

/** The stops in the control store, and this collector's copy of their digests. */
export class Stops {
  /** For the decision endpoint. */
  readonly inForce = new StopList();
  listing = { version: digest([]), stops: [] as string[] };
  private readonly db: Database;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private revision: number | undefined;
  private refreshing: Promise<unknown> = Promise.resolve();
  private queued: Promise<void> | undefined;

  constructor(db: Database) {
    this.db = db;
  }

  list(): Promise<Stop[]> {
    return tableIn(this.db).selectFrom("stops").selectAll().orderBy("created_ms", "desc").execute();
  }

  /** A stop that is in force already stays as it was. */
  async add(request: Omit<Stop, "id" | "created_ms">, log: Log): Promise<Stop> {
    const id = stopDigest(request.kind, request.subject, request.tenant);
    const stop = await this.db.transaction().execute(async (tx) => {
      await touch(tx, "stops");
      const known = await tableIn(tx).selectFrom("stops").selectAll().where("id", "=", id).executeTakeFirst();
      if (known) return known;
      if (this.listing.stops.length >= MAX_STOPS)
        throw new Refusal(409, "too_many_stops", `${MAX_STOPS} stops are in force already. Resume some.`);
      const added = { id, ...request, created_ms: Date.now() };
      await tableIn(tx).insertInto("stops").values(added).execute();
      await log(describeStop(added), { reason: request.reason ?? undefined }, tx);
      return added;
    });
    await this.refresh();
    return stop;
  }

  async remove(id: string, log: Log): Promise<Stop> {
    const stop = await this.db.transaction().execute(async (tx) => {
      await touch(tx, "stops");
      const removed = await tableIn(tx).deleteFrom("stops").where("id", "=", id).returningAll().executeTakeFirst();
      if (!removed) throw notFound("stop");
      await log(describeStop(removed), {}, tx);
      return removed;
    });
    await this.refresh();
    return stop;
  }

  /** Takes in what any collector had changed by the time of this call. Callers that come together share one reading. */
  refresh(): Promise<void> {
    this.queued ??= this.refreshing.then(() => {
      this.queued = undefined;
      return this.read();
    });
    this.refreshing = this.queued.catch(() => {});
    return this.queued;
  }

  /** Resolves at the next change, or when `signal` aborts. */
  async changed(signal: AbortSignal): Promise<void> {
    await once(this.changes, "change", { signal }).catch(() => {});
  }

  private async read(): Promise<void> {
    const topic = this.db.selectFrom("revisions").select("revision").where("topic", "=", "stops");
    const revision = (await topic.executeTakeFirst())?.revision;
    if (revision === this.revision) return;
    const stops = (await tableIn(this.db).selectFrom("stops").select("id").execute()).map(({ id }) => id).sort();
    this.revision = revision;
    this.listing = { version: digest(stops), stops };
    this.inForce.replace(stops);
    this.changes.emit("change");
  }
}
