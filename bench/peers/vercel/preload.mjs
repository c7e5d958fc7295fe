import { OpenTelemetry } from "@ai-sdk/otel";
import { trace } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { startSdk } from "../node-sdk.mjs";
import { load } from "../own-modules.mjs";

startSdk(NodeSDK, trace);
(await load("ai")).registerTelemetry(new OpenTelemetry());
