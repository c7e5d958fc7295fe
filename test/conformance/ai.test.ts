import { ai, aiLoop } from "./adapters/ai.js";
import { conform } from "./suite.ts";

conform(ai);
conform(aiLoop);
