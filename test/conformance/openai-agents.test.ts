import { openaiAgents } from "./adapters/openai-agents.js";
import { conform } from "./suite.ts";

conform(openaiAgents);
