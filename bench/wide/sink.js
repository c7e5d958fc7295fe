/** Accepts OTLP and MIMORI requests and reviews texts, in a process of its own. It tells its parent what has come. */
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

const ANSWERS = {
  "/api/ingest/event": '{"accepted":1}',
  "/api/chat": JSON.stringify({ done: true, message: { content: '{"verdict":"benign"}' } }),
};

let [bytes, reviews] = [0, 0];
const server = createServer(async (request, response) => {
  bytes += (await buffer(request)).length;
  reviews += request.url === "/api/chat";
  response.end(ANSWERS[request.url] ?? "");
});
server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("message", () => process.send({ bytes, reviews }));
process.on("disconnect", () => process.exit());
