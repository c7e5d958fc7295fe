import { once, setMaxListeners } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createAdaptorServer } from "@hono/node-server";
import { ConfigurationError } from "../core/errors.ts";
import { envText } from "../core/settings.ts";
import { userStateDir } from "../core/state-dir.ts";
import { Keys } from "./access/keys.ts";
import { Logins } from "./access/logins.ts";
import { isLoopback } from "./access/middleware.ts";
import { operatorToken } from "./access/operator-token.ts";
import { createApp } from "./app.ts";
import type { CollectorOptions, Services } from "./services.ts";
import { openDatabase } from "./store/database.ts";
import { TraceWriter } from "./store/writer.ts";

const STOP_GRACE_MS = 5000;
const IDLE_SWEEP_MS = 20;
/** Longer than senders keep an idle connection, so that none is closed under a request. */
const KEEP_ALIVE_MS = 120_000;

export interface Collector {
  readonly url: string;
  readonly services: Services;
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

export async function startCollector(options: CollectorOptions): Promise<Collector> {
  const { host, port } = options;
  if (!isLoopback(host) && !envText("BELAY_ADMIN_TOKEN")) {
    throw new ConfigurationError(`set BELAY_ADMIN_TOKEN to listen on ${host}, which other machines can reach.`);
  }
  const db = await openDatabase(options.db ?? join(userStateDir(), "traces.db"));
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const services: Services = {
    options,
    db,
    writer: new TraceWriter(db),
    keys: new Keys(db),
    logins: new Logins(db, operatorToken()),
    stopping: stop.signal,
  };
  const server = createAdaptorServer({
    fetch: createApp(services).fetch,
    overrideGlobalObjects: false,
    serverOptions: { keepAliveTimeout: KEEP_ALIVE_MS },
  }) as Server;
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    stop.abort();
    await db.destroy();
    throw error;
  }
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    services,
    async close() {
      stop.abort();
      await drain(server);
      await db.destroy();
    },
  };
}
