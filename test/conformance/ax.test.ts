import { ax } from "./adapters/ax.js";
import { conform } from "./suite.ts";

conform(ax);
