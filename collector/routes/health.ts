import { z } from "zod";
import { VERSION } from "../../core/version.ts";
import type { Route } from "../route.ts";

const health = z.object({ ok: z.boolean(), name: z.string(), version: z.string() });

export function healthRoute(route: Route): void {
  route("GET /api/health", { access: "open", summary: "Say that the collector runs", answer: health }, () => ({
    ok: true,
    name: "belay",
    version: VERSION,
  }));
}
