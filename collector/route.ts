/** How a route is declared. The declaration checks the caller, reads the input, and is the route's entry in OpenAPI. */
import type { Context, Hono, MiddlewareHandler } from "hono";
import { z } from "zod";
import { type Log, logFor } from "./access/audit-log.ts";
import { agentsOnly, operatorsOnly } from "./access/middleware.ts";
import type { Role } from "./access/roles.ts";
import { jsonOf, plainText, queryOf, validated } from "./http.ts";
import type { Env, Services } from "./services.ts";

/** Anyone, an agent with an ingest key, or an operator with at least that role. */
export type Access = "open" | "agent" | Role;
/** Such as `GET /api/traces/:id`. */
export type Address = `${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /${string}`;

export interface Declaration<Params = unknown, Query = unknown, Body = unknown, Answer = unknown> {
  readonly access: Access;
  /** One line, such as "List the ingest keys". */
  readonly summary: string;
  /** The action that the handler's `log` writes, such as `key.revoke`. An operator's route that changes anything has one. */
  readonly logs?: `${string}.${string}`;
  /** By default, each parameter of the path is text. */
  readonly params?: z.ZodType<Params>;
  readonly query?: z.ZodType<Query>;
  /** JSON. An empty body counts as `{}`. */
  readonly body?: z.ZodType<Body>;
  /** In place of `body`, where the handler reads the body itself: a schema for each media type. */
  readonly rawBody?: Record<string, z.ZodType>;
  /** The schema of a JSON answer, or the media type of any other. */
  readonly answer?: z.ZodType<Answer> | string;
  /** Of a success. The default is 200. */
  readonly status?: 200 | 201 | 202 | 204 | 303;
  /** Part of the dashboard itself, and so left out of OpenAPI. */
  readonly isPage?: true;
  /** Runs around the check of access too, so it sees every refusal. */
  readonly around?: MiddlewareHandler<Env>;
}

interface Input<Params, Query, Body> {
  readonly params: Params;
  readonly query: Query;
  readonly body: Body;
  readonly log: Log;
}

/** Declares a route. What the handler returns is sent as JSON, unless it is a `Response`. */
export type Route = <Params = { id: string }, Query = undefined, Body = undefined, Answer = unknown>(
  address: Address,
  declaration: Declaration<Params, Query, Body, Answer>,
  handler: (
    input: Input<Params, Query, Body>,
    c: Context<Env>,
  ) => NoInfer<Answer> | Response | Promise<NoInfer<Answer> | Response>,
) => void;

export type Routes = (route: Route, services: Services) => void;

const textParams = z.record(z.string(), plainText);
const noQuery = z.object({});

/** Adds each route that is declared to `app`. */
export function routeOn(app: Hono<Env>, services: Services): Route {
  return (address, declaration, handler) => {
    const { access, logs, params = textParams, body, status = 200, around } = declaration;
    // A page has parameters of its own, and a sender drops a batch that is refused.
    const query = declaration.query ?? (access === "open" || access === "agent" ? undefined : noQuery);
    const [method, path] = address.split(" ") as [string, string];
    if (around) app.on(method, path, around);
    if (access !== "open")
      app.on(method, path, access === "agent" ? agentsOnly(services) : operatorsOnly(services, access));
    app.on(method, path, async (c) => {
      const input = {
        params: path.includes(":") ? validated<unknown>(params, c.req.param()) : undefined,
        query: query && queryOf<unknown>(c, query),
        body: body && (await jsonOf(c, body)),
        log: logs && logFor(services.db, c.get("operator"), logs),
      };
      // Whoever has had a decision finds it in the trace.
      if (method === "GET" && c.get("operator")) await services.decisions.spans.forceFlush();
      const answer = await handler(input as Parameters<typeof handler>[0], c);
      if (answer instanceof Response) return answer;
      return status === 204 ? c.body(null, status) : c.json(answer as object, status);
    });
  };
}
