import { randomUUID } from "node:crypto";
import type { CreatedKey, IngestKey } from "../api-types.ts";
import { type Database, touch } from "../database/database.ts";
import type { KeyRow } from "../database/tables.ts";
import { notFound, Refusal } from "../http.ts";
import type { Log } from "./audit-log.ts";
import { digestOf, isUseNew, newSecret } from "./secrets.ts";

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
const PREFIX_CHARS = 12;
const DEFAULT_SPANS_PER_MINUTE = 1_200_000;

export interface KeyRequest {
  readonly name: string;
  readonly expires_in_days?: number;
  readonly spans_per_minute?: number;
}

const published = ({ digest: _, ...key }: KeyRow): IngestKey => key;

/** Ingest keys. Only their digests are stored. */
export class Keys {
  private readonly db: Database;
  private readonly allowances = new Map<string, { spans: number; at: number }>();

  constructor(db: Database) {
    this.db = db;
  }

  async create({ name, expires_in_days, spans_per_minute }: KeyRequest, log: Log): Promise<CreatedKey> {
    const key = newSecret("belay_");
    const row: KeyRow = {
      id: randomUUID(),
      name,
      prefix: key.slice(0, PREFIX_CHARS),
      digest: digestOf(key),
      spans_per_minute: spans_per_minute ?? DEFAULT_SPANS_PER_MINUTE,
      created_ms: Date.now(),
      expires_ms: expires_in_days ? Date.now() + expires_in_days * DAY_MS : null,
      last_used_ms: null,
      revoked_ms: null,
    };
    await this.db.transaction().execute(async (tx) => {
      await touch(tx, "keys");
      await tx.insertInto("ingest_keys").values(row).execute();
      await log(name, { prefix: row.prefix, expires_in_days, spans_per_minute }, tx);
    });
    return { ...published(row), key };
  }

  async list(): Promise<IngestKey[]> {
    return (await this.db.selectFrom("ingest_keys").selectAll().orderBy("created_ms", "desc").execute()).map(published);
  }

  async revoke(idOrPrefix: string, log: Log): Promise<IngestKey> {
    const matches = (await this.list()).filter(({ id, prefix }) => id === idOrPrefix || prefix === idOrPrefix);
    const [key] = matches;
    if (!key) throw notFound("key");
    if (matches.length > 1) throw new Refusal(409, "ambiguous_id", "Several keys start that way. Give the key's id.");
    return this.db.transaction().execute(async (tx) => {
      await touch(tx, "keys");
      const revocation = tx.updateTable("ingest_keys").set({ revoked_ms: Date.now() }).where("id", "=", key.id);
      const row = await revocation.where("revoked_ms", "is", null).returningAll().executeTakeFirst();
      if (row) await log(row.name, { prefix: row.prefix }, tx);
      return row ? published(row) : key;
    });
  }

  /** Answers nothing for a key that was never issued. Never cached, so that a revocation holds everywhere at once. */
  async verify(secret: string): Promise<IngestKey | undefined> {
    const query = this.db.selectFrom("ingest_keys").selectAll().where("digest", "=", digestOf(secret));
    const row = await query.executeTakeFirst();
    if (!row) return undefined;
    const now = Date.now();
    if (row.revoked_ms !== null) throw new Refusal(401, "invalid_api_key", "This ingest key was revoked.");
    if ((row.expires_ms ?? Infinity) <= now) throw new Refusal(401, "invalid_api_key", "This ingest key has expired.");
    if (isUseNew(row.last_used_ms)) {
      await this.db.updateTable("ingest_keys").set({ last_used_ms: now }).where("id", "=", row.id).execute();
      await touch(this.db, "keys");
    }
    return published(row);
  }

  /** Takes from the key's allowance. It may be overdrawn once, so that a batch above the limit is not refused for ever. */
  charge(key: IngestKey | undefined, spans: number): void {
    if (!key) return;
    const now = Date.now();
    const perMs = key.spans_per_minute / MINUTE_MS;
    const last = this.allowances.get(key.id) ?? { spans: key.spans_per_minute, at: now };
    const left = Math.min(key.spans_per_minute, last.spans + (now - last.at) * perMs);
    if (left < 1) {
      const message = `This key is limited to ${key.spans_per_minute} spans a minute.`;
      throw new Refusal(429, "rate_limited", message, Math.ceil((1 - left) / perMs / 1000));
    }
    this.allowances.set(key.id, { spans: left - spans, at: now });
  }
}
