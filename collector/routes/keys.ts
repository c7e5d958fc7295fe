import { z } from "zod";
import { CreatedKey, IngestKey } from "../api-types.ts";
import { plainText } from "../http.ts";
import type { Routes } from "../route.ts";

const keyRequest = z.object({
  name: plainText.trim().min(1).max(100),
  expires_in_days: z.int().min(1).max(3650).optional(),
  spans_per_minute: z.int().min(1).optional(),
});

export const keyRoutes: Routes = (route, { keys }) => {
  route(
    "GET /api/keys",
    { access: "admin", summary: "List the ingest keys", answer: z.object({ keys: z.array(IngestKey) }) },
    async () => ({
      keys: await keys.list(),
    }),
  );
  route(
    "POST /api/keys",
    {
      access: "admin",
      summary: "Make an ingest key",
      answer: CreatedKey,
      logs: "key.create",
      body: keyRequest,
      status: 201,
    },
    ({ body, log }) => keys.create(body, log),
  );
  route(
    "DELETE /api/keys/:id",
    {
      access: "admin",
      summary: "Revoke an ingest key, named by its id or its prefix",
      answer: IngestKey,
      logs: "key.revoke",
    },
    ({ params, log }) => keys.revoke(params.id, log),
  );
};
