/** Accepts OTLP and MIMORI requests in a process of its own, and tells its parent how many bytes have come. */
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

let bytes = 0;
const server = createServer(async (request, response) => {
  bytes += (await buffer(request)).length;
  response.end(request.url.startsWith("/v1/") ? "" : '{"accepted":1}');
});
server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("message", () => process.send(bytes));
process.on("disconnect", () => process.exit());
