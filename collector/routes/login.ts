import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { z } from "zod";
import { LIFETIMES_MS } from "../access/logins.ts";
import { cookieName } from "../access/middleware.ts";
import { jsonOf, Refusal } from "../http.ts";
import type { Routes } from "../services.ts";

/** A path on this server. A second slash or a backslash would make it another site's address. */
const LOCAL_PATH = /^\/(?!\/)[\w\-./?=&%#:]*$/;

export const loginRoutes: Routes = (app, { logins }, { operator }) => {
  async function logIn(c: Context): Promise<void> {
    setCookie(c, cookieName(c), await logins.issue("cookie"), {
      httpOnly: true,
      sameSite: "Strict",
      secure: c.req.header("x-forwarded-proto") === "https",
      maxAge: LIFETIMES_MS.cookie / 1000,
    });
  }

  app.get("/api/login", operator, (c) => c.json({ ok: true }));

  app.post("/api/login", async (c) => {
    const { token } = await jsonOf(c, z.object({ token: z.string().trim() }));
    if (!logins.isOperatorToken(token)) throw new Refusal(401, "unauthorized", "That is not the operator token.");
    await logIn(c);
    return c.json({ ok: true });
  });

  app.delete("/api/login", async (c) => {
    await logins.spend("cookie", getCookie(c, cookieName(c)) ?? "");
    deleteCookie(c, cookieName(c));
    return c.json({ ok: true });
  });

  app.post("/api/login-links", operator, async (c) => c.json({ path: `/login/${await logins.issue("link")}` }, 201));

  // A spent link still leads to its page, which asks for the token unless this browser is logged in.
  app.get("/login/:code", async (c) => {
    if (await logins.spend("link", c.req.param("code"))) await logIn(c);
    return c.redirect(c.req.query("next")?.match(LOCAL_PATH)?.[0] ?? "/", 303);
  });
};
