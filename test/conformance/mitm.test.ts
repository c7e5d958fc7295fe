import { mitm } from "./adapters/mitm.js";
import { conform } from "./suite.ts";

conform(mitm);
