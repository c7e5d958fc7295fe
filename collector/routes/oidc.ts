import type { Context } from "hono";
import { deleteCookie, setCookie } from "hono/cookie";
import { z } from "zod";
import { errorMessage, warn, warnOnce } from "../../core/log.ts";
import { admit } from "../access/oidc/admit.ts";
import type { Provider } from "../access/oidc/provider.ts";
import type { SignInFailure } from "../access/types.ts";
import { Refusal } from "../http.ts";
import type { Routes } from "../route.ts";
import { isHttps, nextPage, setLoginCookie } from "./login.ts";

const CALLBACK = "/oidc/callback";
const ATTEMPT_SECONDS = 900;
/** Short, since only a new sign-in shows that someone has left the provider or a group. */
const LOGIN_MS = 12 * 3_600_000;

const keptAttempt = nextPage.extend({ nonce: z.string(), verifier: z.string() });
const callbackQuery = z.looseObject({
  state: z
    .string()
    .regex(/^[\w-]+$/)
    .optional(),
  error: z.string().optional(),
});

/** As the browser sees it. The provider sends a code only to an address that is registered with it. */
function callbackOf(c: Context): URL {
  return new URL(`${isHttps(c) ? "https" : "http"}://${new URL(c.req.url).host}${CALLBACK}`);
}

/** Each attempt has a cookie of its own, so that two tabs can sign in at once. */
const attemptCookie = (state: string): string => `belay_oidc_${state}`;

function fail(c: Context, next: string, failure: SignInFailure): Response {
  const page = new URL(next, c.req.url);
  page.searchParams.set("sign_in", failure);
  // Parsing removes dot segments, which can leave two slashes at the start.
  return c.redirect(page.pathname.replace(/^\/+/, "/") + page.search, 303);
}

/** The library's own message is general, and the provider's answer or the network's error has the cause. */
function causeOf(error: unknown): string {
  const { error: code, cause } = error as { error?: string; cause?: unknown };
  return [errorMessage(error), code, cause instanceof Error && cause.message].filter(Boolean).join(": ");
}

export const oidcRoutes: Routes = (route, { db, logins, oidc }) => {
  function configured(): Provider {
    if (oidc) return oidc;
    throw new Refusal(404, "not_found", "This collector has no OpenID provider. See --oidc-issuer.");
  }

  route(
    "GET /oidc/login",
    { access: "open", summary: "Send a browser to the OpenID provider", query: nextPage, status: 303 },
    async ({ query: { next } }, c) => {
      const begun = await configured()
        .begin(callbackOf(c).href)
        .catch((error) => warnOnce(`could not use the OpenID provider: ${causeOf(error)}`));
      if (!begun) return fail(c, next, "provider");
      const { state, ...kept } = begun.attempt;
      // A browser sends no Strict cookie when it comes back from another site.
      setCookie(c, attemptCookie(state), String(new URLSearchParams({ ...kept, next })), {
        path: CALLBACK,
        httpOnly: true,
        sameSite: "Lax",
        secure: isHttps(c),
        maxAge: ATTEMPT_SECONDS,
      });
      return c.redirect(begun.url, 303);
    },
  );

  route(
    `GET ${CALLBACK}`,
    { access: "open", summary: "Log in a browser that is back from the provider", query: callbackQuery, status: 303 },
    async ({ query: { state = "", error } }, c) => {
      const provider = configured();
      const cookie = deleteCookie(c, attemptCookie(state), { path: CALLBACK });
      const { data: attempt } = keptAttempt.safeParse(Object.fromEntries(new URLSearchParams(cookie)));
      if (!attempt) return fail(c, "/", "expired");
      if (error === "access_denied") return fail(c, attempt.next, "denied");
      const account = await provider
        .finish(new URL(new URL(c.req.url).search, callbackOf(c)), { ...attempt, state })
        .catch((thrown) => warnOnce(`a sign-in failed: ${JSON.stringify(causeOf(thrown))}`));
      if (!account) return fail(c, attempt.next, "provider");
      const operator = await admit(db, account);
      if (!operator) {
        const { subject, email = null } = account;
        warn(`refused a sign-in with no role: ${JSON.stringify({ subject, verified_email: email })}`);
        return fail(c, attempt.next, "no_role");
      }
      setLoginCookie(c, await logins.issue("cookie", operator, LOGIN_MS), LOGIN_MS);
      return c.redirect(attempt.next, 303);
    },
  );
};
