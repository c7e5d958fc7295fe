/** An OTLP endpoint in a process of its own. It tells its parent what has arrived since it was last asked. */
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { PbfReader } from "pbf";

let tally = { spans: 0, bytes: 0, prompts: new Set(), replies: new Set() };

/** Counts the messages at a path of field numbers. */
function count(reader, [wanted, ...deeper]) {
  return (field) => {
    if (field !== wanted) return;
    if (deeper.length === 0) tally.spans++;
    else reader.readMessage(count(reader, deeper), undefined);
  };
}

function collect(body, marker, found) {
  for (let at = body.indexOf(marker); at >= 0; at = body.indexOf(marker, at + 1)) {
    found.add(Number.parseInt(body.toString("latin1", at + marker.length, at + marker.length + 9), 10));
  }
}

const server = createServer(async (request, response) => {
  const body = await buffer(request);
  if (request.url === "/v1/traces") {
    const reader = new PbfReader(body);
    reader.readFields(count(reader, [1, 2, 2]), undefined);
    tally.bytes += body.length;
    collect(body, "Question#", tally.prompts);
    collect(body, "Answer#", tally.replies);
  }
  response.writeHead(200, { "content-type": "application/x-protobuf" }).end();
});
server.listen(0, "127.0.0.1", () => process.send(server.address().port));

process.on("message", (operations) => {
  const within = (found) => [...found].filter((number) => number >= 0 && number < operations).length;
  process.send({ ...tally, prompts: within(tally.prompts), replies: within(tally.replies) });
  tally = { spans: 0, bytes: 0, prompts: new Set(), replies: new Set() };
});
process.on("disconnect", () => process.exit());
