import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import type { Database } from "../store/database.ts";

export const LIFETIMES_MS = { link: 3_600_000, cookie: 7 * 86_400_000 } as const;
type Kind = keyof typeof LIFETIMES_MS;

/** The operator token, and the links and cookies made with it. They hold on every collector, until the token changes. */
export class Logins {
  private readonly db: Database;
  private readonly token: string;

  constructor(db: Database, token: string) {
    this.db = db;
    this.token = token;
  }

  isOperatorToken(given: string): boolean {
    return timingSafeEqual(Buffer.from(this.digest("token", given)), Buffer.from(this.digest("token", this.token)));
  }

  async issue(kind: Kind): Promise<string> {
    const secret = randomBytes(24).toString("base64url");
    const login = { digest: this.digest(kind, secret), expires_ms: Date.now() + LIFETIMES_MS[kind] };
    await this.db.deleteFrom("logins").where("expires_ms", "<", Date.now()).execute();
    await this.db.insertInto("logins").values(login).execute();
    return secret;
  }

  async holds(cookie: string): Promise<boolean> {
    const query = this.db.selectFrom("logins").select("expires_ms").where("digest", "=", this.digest("cookie", cookie));
    return ((await query.executeTakeFirst())?.expires_ms ?? 0) > Date.now();
  }

  /** Ends a link or a cookie, and answers whether it was still good. */
  async spend(kind: Kind, secret: string): Promise<boolean> {
    const query = this.db.deleteFrom("logins").where("digest", "=", this.digest(kind, secret)).returning("expires_ms");
    return ((await query.executeTakeFirst())?.expires_ms ?? 0) > Date.now();
  }

  private digest(kind: string, secret: string): string {
    return createHmac("sha256", this.token).update(`${kind}:${secret}`).digest("hex");
  }
}
