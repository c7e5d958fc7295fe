import { z } from "zod";
import { jsonOf, plainText } from "../http.ts";
import type { Routes } from "../services.ts";

const keyRequest = z.object({
  name: plainText.trim().min(1).max(100),
  expires_in_days: z.int().min(1).max(3650).optional(),
  spans_per_minute: z.int().min(1).optional(),
});

export const keyRoutes: Routes = (app, { keys }, { operator }) => {
  app.get("/api/keys", operator, async (c) => c.json({ keys: await keys.list() }));
  app.post("/api/keys", operator, async (c) => c.json(await keys.create(await jsonOf(c, keyRequest)), 201));
  app.delete("/api/keys/:id", operator, async (c) => c.json(await keys.revoke(c.req.param("id"))));
};
