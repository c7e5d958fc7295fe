import { ax, axLoop } from "./adapters/ax.js";
import { conform } from "./suite.ts";

conform(ax);
conform(axLoop);
