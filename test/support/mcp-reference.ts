import { createServer } from "node:net";
import { join } from "node:path";
import { vi } from "vitest";
import { installedApp } from "./install-apps.ts";
import { start } from "./process.ts";

/** The MCP project's reference server, which uses every feature of the protocol. */
export const EVERYTHING = join(
  installedApp("mcp-1"),
  "node_modules/@modelcontextprotocol/server-everything/dist/index.js",
);

async function freePort() {
  const server = createServer();
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export async function startEverythingOnHttp() {
  const port = await freePort();
  const server = start(process.execPath, [EVERYTHING, "streamableHttp"], { env: { PORT: String(port) } });
  await vi.waitUntil(() => server.output.stderr.includes("listening"), 60_000);
  return `http://127.0.0.1:${port}/mcp`;
}
