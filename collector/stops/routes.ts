import { z } from "zod";
import { STOP_KINDS } from "../../core/pipeline/stops.ts";
import { plainText, Refusal, refuseBareMask } from "../http.ts";
import type { Routes } from "../route.ts";
import { AddedStop, Stop } from "./types.ts";

const id = plainText.min(1).max(1000).optional();
const stopRequest = z.strictObject({
  user: id,
  session: id,
  agent: id,
  tenant: id.describe("Alone, it stops the whole tenant. Beside another, it narrows that stop to this tenant"),
  reason: plainText.trim().max(1000).optional(),
});
const pollQuery = z.object({
  version: z.string().optional().describe("Of the list that the agent has"),
  wait: z.coerce.number().min(0).max(30).default(0).describe("Seconds to wait for another list, before a 204"),
});

export const stopRoutes: Routes = (route, { stops, traces, stopping }) => {
  route(
    "GET /v1/stops",
    {
      access: "agent",
      summary: "Read the digests of what is stopped",
      query: pollQuery,
      answer: z.object({ version: z.string(), stops: z.array(z.string()) }),
    },
    async ({ query: { version, wait } }, c) => {
      // Another collector may have given this agent a newer list, which must not be undone.
      await stops.refresh();
      if (stops.listing.version === version && wait > 0) {
        const over = new AbortController();
        const end = (): void => over.abort();
        const timer = setTimeout(end, stopping.aborted ? 0 : wait * 1000);
        stopping.addEventListener("abort", end);
        await stops.changed(over.signal);
        stopping.removeEventListener("abort", end);
        clearTimeout(timer);
      }
      if (stopping.aborted) return c.body(null, 503, { connection: "close" });
      c.header("cache-control", "no-store");
      return stops.listing.version === version ? c.body(null, 204) : stops.listing;
    },
  );

  route(
    "GET /api/stops",
    { access: "viewer", summary: "List what is stopped", answer: z.object({ stops: z.array(Stop) }) },
    async () => ({ stops: await stops.list() }),
  );

  route(
    "POST /api/stops",
    {
      access: "approver",
      summary: "Deny the model and tool calls of a user, session, agent or tenant",
      logs: "stop.create",
      body: stopRequest,
      answer: AddedStop,
      status: 201,
    },
    async ({ body, log }, c) => {
      const [kind, second = "tenant"] = STOP_KINDS.filter((each) => body[each] !== undefined);
      if (!kind || second !== "tenant")
        throw new Refusal(400, "invalid_request", "Name one user, session, agent or tenant to stop.");
      const given = body[kind] as string;
      // An agent knows its conversation's id, and not the one in the dashboard's address.
      const session = kind === "session" ? await traces.getSession(given).catch(() => undefined) : undefined;
      const subject = session?.external_session_id ?? given;
      const tenant = kind === "tenant" ? null : (body.tenant ?? null);
      for (const each of [subject, tenant ?? ""]) refuseBareMask(each);
      const request = { kind, subject, tenant, reason: body.reason || null, stopped_by: c.get("operator").name };
      const stop = await stops.add(request, log);
      // The stop holds even while the trace store is down.
      const filter = { tenant: tenant ?? undefined, [kind]: subject, all: true };
      const runs = await traces.findTraces(filter, { limit: 1 }).catch(() => undefined);
      return { ...stop, has_runs: runs?.traces.length !== 0 };
    },
  );

  route(
    "DELETE /api/stops/:id",
    { access: "approver", summary: "Resume what was stopped", logs: "stop.resume", answer: Stop },
    ({ params, log }) => stops.remove(params.id, log),
  );
};
