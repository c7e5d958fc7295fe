import type { Context, MiddlewareHandler } from "hono";
import { getCookie } from "hono/cookie";
import { Refusal } from "../http.ts";
import type { Env, Services } from "../services.ts";
import { includesRole, type Role } from "./roles.ts";
import type { Identity } from "./types.ts";

export function isLoopback(host: string): boolean {
  return /^(localhost|::1|\[::1\]|127(\.\d+){3})$/i.test(host);
}

export function bearerOf(c: Context): string | undefined {
  return c.req.header("authorization")?.match(/^bearer +(.+)$/i)?.[1];
}

/** A browser sends a host's cookies to all its ports, so two collectors on one machine need two names. */
export function cookieName(c: Context): string {
  return `belay_login_${new URL(c.req.url).port}`;
}

/** Keeps out web pages: one on another origin, and one whose own name was pointed at this machine. */
export function sameSiteOnly({ options }: Services): MiddlewareHandler<Env> {
  const allowed = (options.allowHost ?? []).map((name) => name.toLowerCase());
  const anyHost = !isLoopback(options.host) && allowed.length === 0;
  return (c, next) => {
    const { host, hostname } = new URL(c.req.url);
    if (!anyHost && !isLoopback(hostname) && !allowed.includes(hostname)) {
      throw new Refusal(403, "forbidden_host", "This collector does not serve that host name. See --allow-host.");
    }
    const origin = c.req.header("origin");
    if (origin !== undefined && origin.replace(/^https?:\/\//, "") !== host) {
      throw new Refusal(403, "forbidden_origin", "Requests from other web origins are refused.");
    }
    return next();
  };
}

/** Whether an agent at this address must show an ingest key. A host name that is not loopback's means a proxy. */
export function needsKey(c: Context, { host, requireKey }: Services["options"]): boolean {
  return Boolean(requireKey) || !isLoopback(host) || !isLoopback(new URL(c.req.url).hostname);
}

/** For what an agent may do. Sets the variable `key` where the caller showed one. */
export function agentsOnly({ options, keys, logins }: Services): MiddlewareHandler<Env> {
  return async (c, next) => {
    const secret = bearerOf(c);
    if (secret !== undefined && logins.isOperatorToken(secret)) return next();
    const key = secret === undefined ? undefined : await keys.verify(secret);
    c.set("key", key);
    // MIMORI's clients always send a key, so one that is unknown here counts as none.
    if (key || !needsKey(c, options)) return next();
    const advice = 'Send an ingest key as a bearer. "belay keys create" makes one.';
    throw secret === undefined
      ? new Refusal(401, "missing_api_key", advice)
      : new Refusal(401, "invalid_api_key", `This ingest key is not known. ${advice}`);
  };
}

/** Whose token or login the request shows, as of now. An answer that lasts asks again as it goes on. */
export async function operatorOf(c: Context, { logins }: Services): Promise<Identity | undefined> {
  const [token, cookie] = [bearerOf(c), getCookie(c, cookieName(c))];
  if (token !== undefined) return logins.withToken(token);
  return cookie ? logins.withCookie(cookie) : undefined;
}

/** Sets the variable `operator`. */
export function operatorsOnly(services: Services, role: Role): MiddlewareHandler<Env> {
  return async (c, next) => {
    const operator = await operatorOf(c, services);
    if (!operator) throw new Refusal(401, "unauthorized", "Log in, or send an operator's token as a bearer.");
    if (!includesRole(operator.role, role)) {
      throw new Refusal(
        403,
        "forbidden",
        `This needs the role ${role}, and ${operator.name} has the role ${operator.role}.`,
      );
    }
    c.set("operator", operator);
    return next();
  };
}
