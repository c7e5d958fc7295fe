import { z } from "zod";
import { plainText, Refusal } from "../http.ts";
import type { Routes } from "../route.ts";
import { erase } from "./erase.ts";
import { Erased } from "./types.ts";

/** Longer ids are cut as they are stored. */
const id = plainText.max(1000);
const params = z.object({ id });
const inTenant = z.object({ tenant: id.optional().describe("Without it, the id is erased in every tenant") });
// The start of an id could come to name another trace.
const wholeTraceId = z.object({
  id: z
    .string()
    .regex(/^[\da-f]{32}$/i, "must be a whole trace id, of 32 hexadecimal digits")
    .toLowerCase(),
});

/** Elsewhere an empty parameter counts as left out. Here that would widen an erasure to every tenant. */
function tenantOf(tenant: string | undefined): { tenant?: string } {
  if (tenant === "") throw new Refusal(400, "invalid_request", "tenant: must not be empty.");
  return tenant === undefined ? {} : { tenant };
}

/** Each is logged first, so that an erasure which fails midway has its entry too. */
export const erasureRoutes: Routes = (route, services) => {
  const declared = (kind: string) =>
    ({
      access: "admin",
      summary: `Erase a ${kind}'s traces, findings, approvals and feedback`,
      logs: `${kind}.erase`,
      params,
      answer: Erased,
    }) as const;

  route("DELETE /api/users/:id", { ...declared("user"), query: inTenant }, async ({ params, log }, c) => {
    const within = tenantOf(c.req.query("tenant"));
    await log(params.id, within);
    return erase(services, { user: params.id, ...within });
  });

  route("DELETE /api/sessions/:id", { ...declared("session"), query: inTenant }, async ({ params, log }, c) => {
    const within = tenantOf(c.req.query("tenant"));
    // The dashboard's id names one agent's part of a conversation, and the whole conversation goes.
    const session = (await services.traces.getSession(params.id))?.external_session_id ?? params.id;
    await log(session, within);
    const erased = await erase(services, { session, ...within });
    return { ...erased, sessions: [session] };
  });

  route("DELETE /api/tenants/:id", declared("tenant"), async ({ params, log }) => {
    await log(params.id);
    return erase(services, { tenant: params.id });
  });

  route("DELETE /api/traces/:id", { ...declared("trace"), params: wholeTraceId }, async ({ params, log }) => {
    await log(params.id);
    return erase(services, { trace: params.id });
  });
};
