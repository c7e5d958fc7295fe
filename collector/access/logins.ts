import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import type { Database } from "../database/database.ts";
import { FIRST_ADMIN, type Operators } from "./operators.ts";
import { tablesIn } from "./tables.ts";
import type { Identity } from "./types.ts";

export const LIFETIMES_MS = { link: 3_600_000, cookie: 7 * 86_400_000 } as const;
type Kind = keyof typeof LIFETIMES_MS;
type Login = { expires_ms: number; operator_id: string | null };

/**
 * Says whose a token, a link or a cookie is. Links and cookies hold on every collector, until their operator is revoked
 * or the operator token changes.
 */
export class Logins {
  private readonly db: ReturnType<typeof tablesIn>;
  private readonly token: string;
  private readonly operators: Operators;

  constructor(db: Database, token: string, operators: Operators) {
    this.db = tablesIn(db);
    this.token = token;
    this.operators = operators;
  }

  isOperatorToken(given: string): boolean {
    return timingSafeEqual(Buffer.from(this.digest("token", given)), Buffer.from(this.digest("token", this.token)));
  }

  async withToken(token: string): Promise<Identity | undefined> {
    return this.isOperatorToken(token) ? FIRST_ADMIN : this.operators.withToken(token);
  }

  async withCookie(cookie: string): Promise<Identity | undefined> {
    const query = this.db.selectFrom("logins").selectAll().where("digest", "=", this.digest("cookie", cookie));
    return this.ownerOf(await query.executeTakeFirst());
  }

  async issue(kind: Kind, { id }: Identity, lifetimeMs: number = LIFETIMES_MS[kind]): Promise<string> {
    const secret = randomBytes(24).toString("base64url");
    const login: Login = { expires_ms: Date.now() + lifetimeMs, operator_id: id === FIRST_ADMIN.id ? null : id };
    await this.db.deleteFrom("logins").where("expires_ms", "<", Date.now()).execute();
    await this.db
      .insertInto("logins")
      .values({ ...login, digest: this.digest(kind, secret) })
      .execute();
    return secret;
  }

  /** Ends a link or a cookie, and answers whose it was if it was still good. */
  async spend(kind: Kind, secret: string): Promise<Identity | undefined> {
    const query = this.db.deleteFrom("logins").where("digest", "=", this.digest(kind, secret)).returningAll();
    return this.ownerOf(await query.executeTakeFirst());
  }

  private async ownerOf(login: Login | undefined): Promise<Identity | undefined> {
    if (!login || login.expires_ms <= Date.now()) return undefined;
    return login.operator_id === null ? FIRST_ADMIN : this.operators.withId(login.operator_id);
  }

  private digest(kind: string, secret: string): string {
    return createHmac("sha256", this.token).update(`${kind}:${secret}`).digest("hex");
  }
}
