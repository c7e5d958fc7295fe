import type { Patcher } from "../../core/patcher.ts";
import { traceCreate } from "../stainless/create.ts";
import { chatEndpoint } from "./chat.ts";
import { embeddingsEndpoint } from "./embeddings.ts";
import { responsesEndpoint } from "./responses.ts";
import { traceRunTools } from "./run-tools.ts";

export function patchChat(patcher: Patcher): void {
  patcher.method("Completions", "create", traceCreate(chatEndpoint));
}

export function patchRunner(patcher: Patcher): void {
  patcher.method("AbstractChatCompletionRunner", "_runTools", traceRunTools);
}

export function patchResponses(patcher: Patcher): void {
  patcher.method("Responses", "create", traceCreate(responsesEndpoint));
}

export function patchEmbeddings(patcher: Patcher): void {
  patcher.method("Embeddings", "create", traceCreate(embeddingsEndpoint));
}
