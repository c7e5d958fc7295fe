/** The same names from either major version of the MCP SDK, whichever the app has. */
export async function loadMcp(load) {
  const all = async (...names) => Object.assign({}, ...(await Promise.all(names.map(async (name) => load(name)))));
  const { z } = await load("zod");
  try {
    const sdk = await all(
      ...["client", "client/stdio", "server", "server/stdio"].map((name) => `@modelcontextprotocol/${name}`),
    );
    return { ...sdk, z, input: z.object, callToolKey: "tools/call" };
  } catch {
    const files = [
      "client/index",
      "client/stdio",
      "client/streamableHttp",
      "server/index",
      "server/mcp",
      "server/stdio",
      "inMemory",
      "types",
    ];
    const sdk = await all(...files.map((file) => `@modelcontextprotocol/sdk/${file}.js`));
    return { ...sdk, z, input: (shape) => shape, callToolKey: sdk.CallToolRequestSchema };
  }
}

export const INFO = { name: "test", version: "1.0.0" };

/** A client joined to the server in this process. */
export async function connectInMemory(mcp, server) {
  const [near, far] = mcp.InMemoryTransport.createLinkedPair();
  const client = new mcp.Client(INFO);
  await Promise.all([server.connect(far), client.connect(near)]);
  return client;
}
