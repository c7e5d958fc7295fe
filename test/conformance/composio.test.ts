import { composio } from "./adapters/composio.js";
import { conform } from "./suite.ts";

conform(composio);
