import { googleGenai, googleGenaiLoop } from "./adapters/google-genai.js";
import { conform } from "./suite.ts";

conform(googleGenai);
conform(googleGenaiLoop);
