import { openai, openaiChatLoop, openaiResponsesLoop } from "./adapters/openai.js";
import { conform } from "./suite.ts";

conform(openai);
conform(openaiChatLoop);
conform(openaiResponsesLoop);
