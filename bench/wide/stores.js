import { startPostgres, startRedis } from "../../test/support/servers.js";

export const STORES = ["memory", "file", "redis", "postgres"];

/** A ledger's store, with the policy's `keys` for it. The servers do not sync, since only CPU and growth are wanted. */
export async function openStore(storage) {
  const server = await { redis: startRedis, postgres: startPostgres }[storage]?.();
  const address = server && { [storage === "redis" ? "url" : "dsn"]: server.url };
  return { keys: { storage, ...address }, stop: async () => server?.stop() };
}
