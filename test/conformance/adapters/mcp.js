import { AsyncLocalStorage } from "node:async_hooks";
import { connectInMemory, INFO, loadMcp } from "../../support/mcp.js";
import { ai } from "./ai.js";

/** An AI SDK agent whose tools live on an MCP server, so that each call crosses three gates. */
export const mcp = {
  name: "MCP",
  url: import.meta.url,
  packages: ["mcp-1", "mcp-2"],
  setUpSpans: ["initialize", "initialize"],
  exempt: { handoff: "the protocol has no handoffs" },
  async drive(load) {
    const [agent, sdk] = [await ai.drive(load), await loadMcp(load)];
    const called = new AsyncLocalStorage();
    const server = new sdk.Server(INFO, { capabilities: { tools: {} } });
    server.setRequestHandler(sdk.callToolKey, async ({ params }) => ({
      content: [{ type: "text", text: await called.getStore().execute(params.arguments) }],
    }));
    const client = await connectInMemory(sdk, server);
    const remote = (tool) => ({
      name: tool.name,
      execute: (args) =>
        called.run(tool, async () => (await client.callTool({ name: tool.name, arguments: args })).content[0].text),
    });
    return { ...agent, runTools: ({ tools, ...rest }) => agent.runTools({ ...rest, tools: tools.map(remote) }) };
  },
};
