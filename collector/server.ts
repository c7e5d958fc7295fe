import { once, setMaxListeners } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createAdaptorServer } from "@hono/node-server";
import { ConfigurationError } from "../core/errors.ts";
import { warn } from "../core/log.ts";
import { useRedaction } from "../core/redaction/index.ts";
import { envText } from "../core/settings.ts";
import { userStateDir } from "../core/state-dir.ts";
import { noPolicy, type Policy } from "../guards/policy.ts";
import { Keys } from "./access/keys.ts";
import { Logins } from "./access/logins.ts";
import { isLoopback } from "./access/middleware.ts";
import { Provider } from "./access/oidc/provider.ts";
import { oidcSettingsOf } from "./access/oidc/settings.ts";
import { operatorToken } from "./access/operator-token.ts";
import { Operators } from "./access/operators.ts";
import { createApp } from "./app.ts";
import { Approvals } from "./approvals/store.ts";
import { repeat } from "./background.ts";
import { controlStore } from "./control/index.ts";
import { openDatabase } from "./database/database.ts";
import { Decisions } from "./decisions/index.ts";
import { withFeedback } from "./feedback/with-feedback.ts";
import { forwardToMimori } from "./forward.ts";
import { BodyQueue } from "./ingest/body-queue.ts";
import { Ingest } from "./ingest/index.ts";
import { judgeInBackground } from "./judge.ts";
import { parseThreshold, reached, type Threshold } from "./notices/thresholds.ts";
import type { CollectorOptions, Services } from "./services.ts";
import { Stops } from "./stops/store.ts";
import { openTraceStore } from "./store/open.ts";
import { withMaskedIds } from "./store/with-masked-ids.ts";
import { type Webhooks, webhooksFor } from "./webhooks.ts";

const STOP_GRACE_MS = 5000;
const IDLE_SWEEP_MS = 20;
/** Longer than senders keep an idle connection, so that none is closed under a request. */
const KEEP_ALIVE_MS = 120_000;
const REQUEST_TIMEOUT_MS = 60_000;
const RETENTION_PAUSE_MS = 600_000;
const WEBHOOK_PAUSE_MS = 500;
const INDEX_PAUSE_MS = 500;
const STOPS_PAUSE_MS = 250;
const THRESHOLD_PAUSE_MS = 5000;
const DAY_MS = 86_400_000;

export interface Collector {
  readonly url: string;
  readonly services: Services;
  /** Changes nothing if it throws. */
  usePolicy(policy: Policy): void;
  /** Lets requests in progress finish, for a few seconds. */
  close(): Promise<void>;
}

async function drain(server: Server): Promise<void> {
  const sweep = setInterval(() => server.closeIdleConnections(), IDLE_SWEEP_MS);
  const deadline = setTimeout(() => server.closeAllConnections(), STOP_GRACE_MS);
  await once(server.close(), "close");
  clearInterval(sweep);
  clearTimeout(deadline);
}

async function listen(services: Services): Promise<Server> {
  const { host, port } = services.options;
  const server = createAdaptorServer({
    fetch: createApp(services).fetch,
    overrideGlobalObjects: false,
    serverOptions: { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_TIMEOUT_MS },
  }) as Server;
  // After an aborted long poll, fetch opens a spare connection. Node does not count one that was never used as idle.
  server.on("connection", (socket) => {
    const closeIfUnused = (): unknown => socket.bytesRead === 0 && socket.destroy();
    services.stopping.addEventListener("abort", closeIfUnused);
    socket.once("close", () => services.stopping.removeEventListener("abort", closeIfUnused));
  });
  try {
    await once(server.listen(port, host), "listening");
    return server;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    throw new Error(`port ${port} is in use. Stop what listens there, or choose another with --port.`);
  }
}

function startBackgroundJobs(services: Services): Promise<unknown> {
  const { traces, bodyQueue, options, stopping } = services;
  const { retentionDays } = options;
  const removeOld = (days: number) => () => traces.expire(Date.now() - days * DAY_MS);
  return Promise.all([
    repeat("read the stops", STOPS_PAUSE_MS, stopping, () => services.stops.refresh().then(() => false)),
    repeat("index text", INDEX_PAUSE_MS, stopping, async () => (await traces.maintain()) && !bodyQueue.isBusy),
    retentionDays && repeat("remove old traces", RETENTION_PAUSE_MS, stopping, removeOld(retentionDays)),
  ]);
}

function startNotices(
  { traces, options, stopping }: Services,
  webhooks: Webhooks,
  thresholds: Threshold[],
  url: string,
): Promise<unknown> {
  const dashboardUrl = options.publicUrl?.origin ?? url;
  async function checkThresholds(): Promise<boolean> {
    for (const threshold of thresholds) {
      const occasion = await reached(traces, threshold);
      if (occasion) await webhooks.noticeOnce(occasion);
    }
    return false;
  }
  return Promise.all([
    repeat("deliver webhooks", WEBHOOK_PAUSE_MS, stopping, () => webhooks.deliver(dashboardUrl)),
    thresholds.length > 0 && repeat("check thresholds", THRESHOLD_PAUSE_MS, stopping, checkThresholds),
  ]);
}

export async function startCollector(options: CollectorOptions): Promise<Collector> {
  const { host, policy } = options;
  if (!isLoopback(host) && !envText("BELAY_ADMIN_TOKEN")) {
    throw new ConfigurationError(`set BELAY_ADMIN_TOKEN to listen on ${host}, which other machines can reach.`);
  }
  const oidcSettings = oidcSettingsOf(options);
  const thresholds = (options.alert ?? []).map(parseThreshold);
  if (thresholds.length > 0 && !options.webhook?.length)
    throw new ConfigurationError("--alert needs a --webhook to tell.");
  useRedaction(policy?.rules.redaction);
  const db = await openDatabase(options.db ?? envText("BELAY_DB") ?? join(userStateDir(), "traces.db"));
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  try {
    const tracesUrl = options.traces ?? envText("BELAY_TRACES");
    const control = controlStore(db, tracesUrl === undefined ? "traces" : "flagged_traces");
    const webhooks = webhooksFor(db, control.findings, options.webhook);
    const stored = await openTraceStore(tracesUrl, db, control.findings, webhooks?.enqueue.bind(webhooks));
    const traces = withFeedback(withMaskedIds(stored), control.feedback);
    const ingest = new Ingest({ traces, control }, policy?.rules ?? {}, webhooks?.noticeLimits.bind(webhooks));
    const approvals = new Approvals(db, webhooks);
    const stops = new Stops(db);
    await stops.refresh();
    const operators = new Operators(db);
    const services: Services = {
      options,
      db,
      traces,
      control,
      bodyQueue: new BodyQueue(),
      ingest,
      approvals,
      decisions: new Decisions(traces, ingest, approvals, stops.inForce, policy ?? noPolicy()),
      stops,
      keys: new Keys(db),
      operators,
      logins: new Logins(db, operatorToken(), operators),
      oidc: oidcSettings && new Provider(oidcSettings),
      stopping: stop.signal,
    };
    const server = await listen(services);
    const { port } = server.address() as AddressInfo;
    const mimori = options.forward ? forwardToMimori(services.ingest, port) : undefined;
    judgeInBackground(policy, services.ingest, stop.signal);
    const url = `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
    if (webhooks && !options.publicUrl && !isLoopback(host))
      warn(`links in notices begin with ${url}. Give the dashboard's address in --public-url.`);
    const backgroundJobs = Promise.all([
      startBackgroundJobs(services),
      webhooks && startNotices(services, webhooks, thresholds, url),
    ]);
    return {
      url,
      services,
      usePolicy(next) {
        services.decisions.usePolicy(next);
        ingest.usePolicy(next.rules);
        useRedaction(next.rules.redaction);
      },
      async close() {
        stop.abort();
        await drain(server);
        await services.decisions.close();
        await Promise.all([backgroundJobs, mimori?.shutdown()]);
        await traces.close();
        await db.destroy();
      },
    };
  } catch (error) {
    stop.abort();
    await db.destroy();
    throw error;
  }
}
