import { setTimeout as sleep } from "node:timers/promises";
import { streamSSE } from "hono/streaming";
import { operatorOf } from "../access/middleware.ts";
import type { LiveUpdate } from "../api-types.ts";
import type { Routes } from "../route.ts";

const POLL_MS = 500;
/** A browser reconnects by itself. */
const POLLS_PER_CONNECTION = 600;
/** An event with no topics, by which a page can tell a quiet collector from one that has hung. */
const POLLS_PER_HEARTBEAT = 6;

/** Server-sent events that name what has changed. They are read from the store, so every collector's writes show. */
export const liveRoutes: Routes = (route, services) => {
  const { control, stopping } = services;
  const summary = "Stream the names of the topics that change, for five minutes";
  route("GET /api/live", { access: "viewer", summary, answer: "text/event-stream" }, (_, c) =>
    streamSSE(c, async (stream) => {
      const seen = new Map<string, number>();
      for (let poll = 0; poll < POLLS_PER_CONNECTION && !stream.aborted && !stopping.aborted; poll++) {
        const revisions = await control.revisions().catch(() => []);
        if (!(await operatorOf(c, services).catch(() => undefined))) return;
        const changed = revisions.filter(({ topic, revision }) => seen.get(topic) !== revision);
        for (const { topic, revision } of changed) seen.set(topic, revision);
        const update: LiveUpdate = { topics: changed.map(({ topic }) => topic) };
        if (poll % POLLS_PER_HEARTBEAT === 0 || changed.length > 0)
          await stream.writeSSE({ data: JSON.stringify(update), retry: POLL_MS });
        await sleep(POLL_MS, undefined, { ref: false });
      }
    }),
  );
};
