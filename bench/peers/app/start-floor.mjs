/** What any preload that hooks ES modules and exports must pay: hooks that change nothing, and one empty request. */
import { registerHooks } from "node:module";

registerHooks({
  resolve: (specifier, context, next) => next(specifier, context),
  load: (url, context, next) => next(url, context),
});
process.once("beforeExit", () => {
  const { request } = process.getBuiltinModule("node:http");
  request(process.env.OTEL_EXPORTER_OTLP_ENDPOINT, { method: "POST" }, (reply) => reply.resume()).end();
});
