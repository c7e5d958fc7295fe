import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { z } from "zod";
import { LIFETIMES_MS } from "../access/logins.ts";
import { bearerOf, cookieName, operatorOf } from "../access/middleware.ts";
import { type Identity, LoginState } from "../access/types.ts";
import { Refusal } from "../http.ts";
import type { Routes } from "../route.ts";

/** A path on this server. A second slash or a backslash would make it another site's address. */
const LOCAL_PATH = /^\/(?!\/)[\w\-./?=&%#:+*~,@]*$/;

export const nextPage = z.object({
  next: z
    .string()
    .default("/")
    .transform((path) => (LOCAL_PATH.test(path) ? path : "/"))
    .describe("The page of the dashboard to go on to"),
});
const ok = z.object({ ok: z.boolean() });

export const isHttps = (c: Context): boolean => c.req.header("x-forwarded-proto")?.split(",")[0] === "https";

export function setLoginCookie(c: Context, secret: string, lifetimeMs: number): void {
  setCookie(c, cookieName(c), secret, {
    httpOnly: true,
    sameSite: "Strict",
    secure: isHttps(c),
    maxAge: lifetimeMs / 1000,
  });
}

export const loginRoutes: Routes = (route, services) => {
  const { logins } = services;
  const logIn = async (c: Context, operator: Identity): Promise<void> =>
    setLoginCookie(c, await logins.issue("cookie", operator), LIFETIMES_MS.cookie);

  route("GET /api/login", { access: "viewer", summary: "Check a token or a login", answer: ok }, () => ({ ok: true }));

  // Not being logged in is an answer here, since a browser reports every refusal as an error in its console.
  route(
    "GET /api/dashboard/login",
    { access: "open", summary: "Say who is logged in, if anyone", answer: LoginState },
    async (_, c) => {
      const operator = (await operatorOf(c, services)) ?? null;
      return { logged_in: operator !== null, operator, provider: services.oidc?.host ?? null };
    },
  );

  route(
    "POST /api/login",
    {
      access: "open",
      summary: "Trade a token for a login cookie",
      body: z.object({ token: z.string().trim() }),
      answer: ok,
    },
    async ({ body }, c) => {
      const operator = await logins.withToken(body.token);
      if (!operator) throw new Refusal(401, "unauthorized", "That is not an operator's token, or it was revoked.");
      await logIn(c, operator);
      return { ok: true };
    },
  );

  route("DELETE /api/login", { access: "open", summary: "End this browser's login", answer: ok }, async (_, c) => {
    await logins.spend("cookie", getCookie(c, cookieName(c)) ?? "");
    deleteCookie(c, cookieName(c));
    return { ok: true };
  });

  route(
    "POST /api/login-links",
    {
      access: "viewer",
      summary: "Make a link that logs a browser in once, as the token's operator",
      answer: z.object({ path: z.string() }),
      status: 201,
    },
    async (_, c) => {
      // A login could otherwise renew itself for ever.
      if (bearerOf(c) === undefined) throw new Refusal(401, "unauthorized", "Send a token as a bearer to make a link.");
      return { path: `/login/${await logins.issue("link", c.get("operator"))}` };
    },
  );

  // A spent link still leads to its page, which asks for the token unless this browser is logged in.
  route(
    "GET /login/:code",
    {
      access: "open",
      summary: "Follow a login link",
      params: z.object({ code: z.string() }),
      query: nextPage,
      status: 303,
    },
    async ({ params, query }, c) => {
      const operator = await logins.spend("link", params.code);
      if (operator) await logIn(c, operator);
      return c.redirect(query.next, 303);
    },
  );
};
