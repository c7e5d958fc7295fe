import { llamaindex } from "./adapters/llamaindex.js";
import { conform } from "./suite.ts";

conform(llamaindex);
