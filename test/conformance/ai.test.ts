import { ai } from "./adapters/ai.js";
import { conform } from "./suite.ts";

conform(ai);
