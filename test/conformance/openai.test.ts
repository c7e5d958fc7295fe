import { openai } from "./adapters/openai.js";
import { conform } from "./suite.ts";

conform(openai);
