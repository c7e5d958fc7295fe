import { type Context, Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { errorMessage, warnOnce } from "../core/log.ts";
import { sameSiteOnly } from "./access/middleware.ts";
import { drainBody } from "./drain-body.ts";
import { Refusal } from "./http.ts";
import { routeOn } from "./route.ts";
import { sendFile } from "./routes/dashboard.ts";
import { healthRoute } from "./routes/health.ts";
import { ROUTES } from "./routes/index.ts";
import type { Env, Services } from "./services.ts";

const SELF = ["'self'"];
const NONE = ["'none'"];
const RETRY_SECONDS = 2;

/** Senders retry a 503 and drop their batch on a 500, so whatever was not foreseen counts as an outage. */
function asRefusal(error: Error, c: Context<Env>): Refusal {
  if (error instanceof Refusal) return error;
  if (c.env.incoming.errored) return new Refusal(400, "invalid_request", "The request broke off.");
  warnOnce(`a request failed: ${errorMessage(error)}`);
  return new Refusal(503, "unavailable", "The collector could not use its store. Its log says why.", RETRY_SECONDS);
}

export function createApp(services: Services): Hono<Env> {
  const app = new Hono<Env>({ strict: false });
  const route = routeOn(app, services);
  const pageHeaders = secureHeaders({
    strictTransportSecurity: false,
    // Under `no-referrer` a browser may send its own requests with a null Origin.
    referrerPolicy: "same-origin",
    contentSecurityPolicy: {
      defaultSrc: SELF,
      imgSrc: [...SELF, "data:"],
      objectSrc: NONE,
      baseUri: NONE,
      formAction: SELF,
      frameAncestors: NONE,
    },
  });
  app.use(drainBody);
  // No browser reads a decision, and a tool call waits for each.
  app.use((c, next) => (c.req.path.startsWith("/v1/guard/") ? next() : pageHeaders(c, next)));
  app.use("/api/*", (c, next) => {
    c.header("cache-control", "no-store");
    return next();
  });
  // Before the host check, since a probe asks by address.
  healthRoute(route);
  app.use(sameSiteOnly(services));

  for (const routes of ROUTES) routes(route, services);

  app.notFound((c) => {
    const wantsPage = c.req.header("accept")?.includes("text/html") && !/^\/(api|v1)\//.test(c.req.path);
    if (wantsPage) return sendFile(c, "index.html", 404);
    return c.json(new Refusal(404, "not_found", "There is no such route.").body, 404);
  });
  app.onError((error, c) => {
    const { body, status, retryAfterSeconds } = asRefusal(error, c);
    if (retryAfterSeconds) c.header("retry-after", String(retryAfterSeconds));
    return c.json(body, status);
  });
  return app;
}
