import { langchain } from "./adapters/langchain.js";
import { conform } from "./suite.ts";

conform(langchain);
