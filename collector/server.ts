import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createAdaptorServer } from "@hono/node-server";
import { ConfigurationError } from "../core/errors.ts";
import { envText } from "../core/settings.ts";
import { userStateDir } from "../core/state-dir.ts";
import { createApp } from "./app.ts";
import { operatorToken } from "./operator-token.ts";
import { TraceStore } from "./store/sqlite.ts";

export interface CollectorOptions {
  readonly host: string;
  readonly port: number;
  readonly db?: string;
}

export interface Collector {
  readonly url: string;
  close(): Promise<void>;
}

export async function startCollector({ host, port, db }: CollectorOptions): Promise<Collector> {
  const loopback = /^(localhost|::1|127(\.\d+){3})$/.test(host);
  if (!loopback && !envText("BELAY_ADMIN_TOKEN")) {
    throw new ConfigurationError(`set BELAY_ADMIN_TOKEN to listen on ${host}, which other machines can reach.`);
  }
  const store = new TraceStore(db ?? join(userStateDir(), "traces.db"));
  const server = createAdaptorServer({ fetch: createApp(store, operatorToken(), loopback).fetch }) as Server;
  await once(server.listen(port, host), "listening");
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      await once(server.close(), "close");
      store.close();
    },
  };
}
