import type { Exports, Patcher } from "../../core/patcher.ts";
import { chatFormat } from "../../formats/openai-chat/index.ts";
import { embeddingsFormat } from "../../formats/openai-embeddings/index.ts";
import { responsesFormat } from "../../formats/openai-responses/index.ts";
import { traceCreate } from "../stainless/create.ts";
import { traceRunTools } from "./run-tools.ts";

export function patchChat(patcher: Patcher): void {
  patcher.method("Completions", "create", traceCreate(chatFormat));
}

export function patchRunner(patcher: Patcher): void {
  patcher.method("AbstractChatCompletionRunner", "_runTools", traceRunTools);
}

export function patchResponses(patcher: Patcher): void {
  patcher.method("Responses", "create", traceCreate(responsesFormat));
}

export function patchSocket(exports: Exports, patcher: Patcher): void {
  const { gateSocket }: typeof import("./responses-socket.ts") = require("./responses-socket.ts");
  const type = exports.ResponsesWS as { prototype: Exports } | undefined;
  if (type?.prototype._createSocket) patcher.method("ResponsesWS", "_createSocket", gateSocket);
}

export function patchEmbeddings(patcher: Patcher): void {
  patcher.method("Embeddings", "create", traceCreate(embeddingsFormat));
}
