import { mastra, mastraOnAiSdk } from "./adapters/mastra.js";
import { conform } from "./suite.ts";

conform(mastra);
conform(mastraOnAiSdk);
