import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { digest as digestOf } from "../../core/digest.ts";
import { MAX_PENDING, POLL_MS, usableUntil } from "../../guards/tools/approval/store.ts";
import type { ApprovalAsk, AskAnswer } from "../../guards/tools/approval/wire.ts";
import type { Log } from "../access/audit-log.ts";
import { type Database, touch } from "../database/database.ts";
import { notFound, Refusal } from "../http.ts";
import { searchText } from "../search-text.ts";
import { type ApprovalFilter, findApprovals, SEARCHED, searchTextOf } from "./history.ts";
import { type ApprovalTable, type Asker, published, type Row, statusOf, tableIn } from "./rows.ts";
import type { Approval, ApprovalPage } from "./types.ts";

const KEPT_MS = 90 * 86_400_000;
const MIN_PREFIX_CHARS = 4;
/** A caller counts as waiting for this long after it was last seen to. */
const LEASE_MS = 5000;
/** An agent that withdraws this near the end has timed out by its own clock. */
const CLOCK_SLACK_MS = 1000;

interface Decision {
  readonly status: "approved" | "denied";
  /** The operator's name. */
  readonly by: string;
  readonly note?: string;
}

/** Each is called in the transaction that stores what it tells of. */
interface Listener {
  enqueueHeld(tx: Database, id: string, ask: ApprovalAsk): Promise<void>;
  enqueueDecision(tx: Database, id: string, dueAt: number): Promise<void>;
}

/** Requests for approval and their decisions. A request is decided once, and its decision is used once. */
export class Approvals {
  private readonly store: Database;
  private readonly db: ApprovalTable;
  private readonly listener: Listener | undefined;

  constructor(store: Database, listener?: Listener) {
    this.store = store;
    this.db = tableIn(store);
    this.listener = listener;
  }

  /** Answers with the id of the request that was opened or joined. An id never comes to stand for another call. */
  async ask(id: string, ask: ApprovalAsk, asker: Asker): Promise<string> {
    const { timeout_ms, ...call } = ask;
    const { keyId: key_id = null, keyName: key_name = "" } = asker;
    const digest = ask.digest === undefined ? null : digestOf([key_name, ask.tool, ask.digest]);
    const known = await this.row(id);
    if (known) {
      const isSame = digest ? known.digest === digest : known.tool === ask.tool && known.arguments === ask.arguments;
      if (isSame && isOwn(known, asker)) return id;
      throw new Refusal(409, "approval_exists", "That id belongs to another call.");
    }
    const joined = digest && (await this.unused(digest));
    if (joined) return joined;
    await this.makeRoom();
    const now = Date.now();
    const times = { created_ms: now, expires_ms: now + timeout_ms, waiting_until_ms: now + LEASE_MS };
    const reasons = JSON.stringify(ask.reasons);
    const insert = (tx: Database) =>
      tableIn(tx)
        .insertInto("approvals")
        .values({
          ...call,
          ...times,
          id,
          key_id,
          key_name,
          digest,
          reasons,
          search_text: searchTextOf(id, ask),
          status: "pending",
        })
        .onConflict((conflict) => conflict.doNothing())
        .returning("id")
        .executeTakeFirst();
    const inserted = await this.store.transaction().execute(async (tx) => {
      const row = await insert(tx);
      if (row) await this.listener?.enqueueHeld(tx, id, ask);
      return row;
    });
    if (!inserted) return this.ask(id, ask, asker);
    await touch(this.store, "approvals");
    return id;
  }

  /** Takes an id, or the start of one. */
  async get(id: string): Promise<Approval> {
    if (id.length < MIN_PREFIX_CHARS || !/^[\da-f-]+$/.test(id)) throw notFound("approval");
    const query = this.db.selectFrom("approvals").selectAll().where("id", ">=", id).where("id", "<", `${id}~`);
    const [row, second] = await query.limit(2).execute();
    if (!row) throw notFound("approval");
    if (second) throw new Refusal(409, "ambiguous_id", "Several approvals start that way. Give more of the id.");
    return published(row);
  }

  async list(filter: ApprovalFilter, limit: number, cursor?: string): Promise<ApprovalPage> {
    if (filter.status !== "pending") await this.writeExpiry();
    return findApprovals(this.db, filter, limit, cursor);
  }

  async decide(idOrPrefix: string, { status, by, note }: Decision, log: Log): Promise<Approval> {
    const { id, created_ms, expires_ms } = await this.get(idOrPrefix);
    const decided = await this.store.transaction().execute(async (tx) => {
      const now = Date.now();
      const row = await tableIn(tx)
        .updateTable("approvals")
        .set({
          status,
          decided_by: by,
          note,
          search_text: sql`${SEARCHED} || ${searchText("", by, note)}`,
          decided_ms: now,
          notice_due_ms: now,
          expires_ms: usableUntil(created_ms, expires_ms),
        })
        .where("id", "=", id)
        .where("status", "=", "pending")
        .where("expires_ms", ">", now)
        .returningAll()
        .executeTakeFirst();
      if (!row) return undefined;
      await log(id, { tool: row.tool, agent: row.agent ?? undefined, note }, tx);
      await this.listener?.enqueueDecision(tx, id, Math.max(now, row.waiting_until_ms ?? 0));
      return row;
    });
    if (!decided) {
      throw new Refusal(409, "not_pending", `That call is no longer waiting: it was ${(await this.get(id)).status}.`);
    }
    await touch(this.store, "approvals");
    return published(decided);
  }

  /** Answers once the request has left `pending`, or as it stands when `signal` aborts. */
  async wait(id: string, signal: AbortSignal): Promise<AskAnswer> {
    const query = this.db
      .selectFrom("approvals")
      .select(["status", "expires_ms", "digest", "waiting_until_ms", "decided_by", "note"])
      .where("id", "=", id);
    // The store is polled, since another collector may take the decision.
    while (true) {
      const row = await query.executeTakeFirstOrThrow();
      const [status, now] = [statusOf(row), Date.now()];
      if (status !== "pending" || signal.aborted) {
        return { id, status, decided_by: row.decided_by, note: row.note, expires_in_ms: row.expires_ms - now };
      }
      const leaseMs = (row.waiting_until_ms ?? 0) - now;
      if (leaseMs < LEASE_MS / 2) {
        const renewal = this.update(id, { waiting_until_ms: now + LEASE_MS }).where("status", "=", "pending");
        await (leaseMs > 0 ? renewal.execute() : this.publish(renewal));
      }
      await sleep(POLL_MS, undefined, { signal }).catch(() => {});
    }
  }

  /** Answers whether `call` has the decision. It may ask again. */
  async use(id: string, call: string, asker: Asker): Promise<boolean> {
    const { status } = await this.own(id, asker);
    if (status === "approved" || status === "denied") {
      const used = {
        status: status === "approved" ? "used" : status,
        used_ms: Date.now(),
        used_by: call,
        notice_due_ms: null,
      } as const;
      const taking = this.update(id, used).where("status", "=", status).where("used_ms", "is", null);
      if (await this.publish(taking.where("expires_ms", ">", used.used_ms))) return true;
    }
    return (await this.row(id))?.used_by === call;
  }

  async release(id: string, call: string, asker: Asker): Promise<void> {
    await this.own(id, asker);
    const unused = this.update(id, { status: "approved", used_ms: null, used_by: null });
    await this.publish(unused.where("status", "=", "used").where("used_by", "=", call));
  }

  /** Another call that is still waiting shows itself at its next poll. */
  async leave(id: string, asker: Asker): Promise<void> {
    await this.own(id, asker);
    await this.publish(this.update(id, { waiting_until_ms: 0 }).where("used_ms", "is", null));
  }

  async withdraw(id: string, asker: Asker): Promise<void> {
    const { expires_ms } = await this.own(id, asker);
    const now = Date.now();
    const isOver = expires_ms - now < CLOCK_SLACK_MS;
    const change = this.update(id, isOver ? { status: "expired" } : { status: "withdrawn", decided_ms: now });
    await this.publish(change.where("status", "=", "pending"));
  }

  /** The id of the unused decision for a digest, or else of its pending request. */
  private async unused(digest: string): Promise<string | undefined> {
    const rows = await this.db
      .selectFrom("approvals")
      .select(["id", "status"])
      .where("digest", "=", digest)
      .where("used_ms", "is", null)
      .where("expires_ms", ">", Date.now())
      .execute();
    // A denial outranks an approval that was given back before it.
    const [first] = ["denied", "approved", "pending"].flatMap((status) => rows.filter((row) => row.status === status));
    return first?.id;
  }

  private async makeRoom(): Promise<void> {
    await this.writeExpiry();
    await this.db
      .deleteFrom("approvals")
      .where("created_ms", "<", Date.now() - KEPT_MS)
      .execute();
    const { waiting } = await this.db
      .selectFrom("approvals")
      .select((eb) => eb.fn.countAll().as("waiting"))
      .where("status", "=", "pending")
      .executeTakeFirstOrThrow();
    if (Number(waiting) >= MAX_PENDING) {
      throw new Refusal(429, "too_many_approvals", `${MAX_PENDING} calls are waiting already.`, 5);
    }
  }

  /** Stores what `statusOf` says, which frees each digest for a new request. */
  private async writeExpiry(): Promise<void> {
    const lapse = this.db
      .updateTable("approvals")
      .set({ status: "expired", notice_due_ms: null })
      .where("expires_ms", "<=", Date.now());
    await lapse.where("status", "=", "pending").execute();
    await lapse.where("status", "=", "approved").where("digest", "is not", null).execute();
  }

  private row(id: string): Promise<Row | undefined> {
    return this.db.selectFrom("approvals").selectAll().where("id", "=", id).executeTakeFirst();
  }

  private async own(id: string, asker: Asker): Promise<Row> {
    const row = await this.row(id);
    if (!row || !isOwn(row, asker)) throw notFound("approval");
    return row;
  }

  private update(id: string, change: Partial<Row>) {
    return this.db.updateTable("approvals").set(change).where("id", "=", id).returning("id");
  }

  /** Answers whether the update changed the row, and if so tells the dashboard. */
  private async publish(update: { execute(): Promise<unknown[]> }): Promise<boolean> {
    const changed = (await update.execute()).length > 0;
    if (changed) await touch(this.store, "approvals");
    return changed;
  }
}

function isOwn(row: Row, { keyId, keyName = "" }: Asker): boolean {
  return row.digest === null ? row.key_id === (keyId ?? null) : row.key_name === keyName;
}
