import { googleAdk } from "./adapters/google-adk.js";
import { conform } from "./suite.ts";

conform(googleAdk);
