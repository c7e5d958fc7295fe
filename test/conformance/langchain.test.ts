import { langchain, langchainLoop } from "./adapters/langchain.js";
import { conform } from "./suite.ts";

conform(langchain);
conform(langchainLoop);
