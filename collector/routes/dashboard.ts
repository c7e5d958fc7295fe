import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import type { Context } from "hono";
import { etag } from "hono/etag";
import { getMimeType } from "hono/utils/mime";
import { z } from "zod";
import { envText } from "../../core/settings.ts";
import { isLoopback, needsKey } from "../access/middleware.ts";
import { type CommandNeeds, SECTIONS } from "../dashboard-paths.ts";
import { Refusal } from "../http.ts";
import type { Routes } from "../route.ts";

export async function sendFile(c: Context, name: string, status: 200 | 404 = 200): Promise<Response> {
  const body = await readFile(join(__dirname, "dashboard", name)).catch(() => undefined);
  if (!body) throw new Refusal(404, "not_found", "There is no such file.");
  return c.body(body, status, {
    "content-type": getMimeType(extname(name)) ?? "text/plain",
    "cache-control": "no-cache",
  });
}

const commandNeeds = z.object({ key: z.boolean(), token: z.boolean() }) satisfies z.ZodType<CommandNeeds>;

/** The page and its assets are open to all, since they hold no data: the page asks the API for that. */
export const dashboardRoutes: Routes = (route, { options }) => {
  route(
    "GET /api/dashboard/commands",
    { access: "viewer", summary: "Say what a command needs to reach this collector", answer: commandNeeds },
    (_, c) => ({
      key: needsKey(c, options),
      // Otherwise the command line finds the token in its file.
      token:
        Boolean(envText("BELAY_ADMIN_TOKEN") ?? envText("BELAY_STATE_DIR")) || !isLoopback(new URL(c.req.url).hostname),
    }),
  );
  const page = {
    access: "open",
    summary: "A page of the dashboard",
    answer: "text/html",
    isPage: true,
    around: etag(),
  } as const;
  for (const path of ["", "traces/:id", "sessions/:id", "approvals/:id", ...SECTIONS]) {
    route(`GET /${path}`, { ...page, params: z.object({ id: z.string() }) }, (_, c) => sendFile(c, "index.html"));
  }
  route(
    "GET /assets/:name{[\\w-]+\\.\\w+}",
    { ...page, summary: "A file of the dashboard", answer: "*/*", params: z.object({ name: z.string() }) },
    ({ params }, c) => sendFile(c, params.name),
  );
};
