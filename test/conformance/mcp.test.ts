import { mcp } from "./adapters/mcp.js";
import { conform } from "./suite.ts";

conform(mcp);
