import { anthropic, anthropicLoop } from "./adapters/anthropic.js";
import { conform } from "./suite.ts";

conform(anthropic);
conform(anthropicLoop);
