/**
 * ClickHouse's own engine, from the `chdb` package, behind as much of the server's HTTP interface as the official
 * client uses: a statement, its parameters and settings, and the rows of an insert. `/cpu` is for benchmarks.
 *
 * node adapter.js PACKAGES DATA PORT
 */
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";

const [packages, folder, port] = process.argv.slice(2);
const { Session } = createRequire(join(packages, "package.json"))("chdb");
const ESCAPES = { n: "\n", t: "\t", r: "\r" };

/** Sessions that no request is using, by their database and settings. */
const idle = new Map();
// The engine stops with its last session.
const first = new Session(folder);

const quoted = (text) => `'${text.replace(/[\\']/g, "\\$&")}'`;

async function open(database, settings) {
  const session = new Session(folder);
  if (database) await session.queryAsync(`USE "${database}"`);
  for (const [name, value] of settings) await session.queryAsync(`SET ${name} = ${quoted(value)}`);
  return session;
}

async function run(session, statement, parameters, body, format) {
  const [, table] = statement?.match(/^INSERT INTO (\w+) FORMAT JSONEachRow$/) ?? [];
  if (table) return void (await session.insert({ table, values: body, format: "JSONEachRow" }));
  const text = statement ?? String(body);
  if (parameters.length === 0) return (await session.queryAsync(text, { format })).bytes();
  const plain = (value) => value.replace(/\\(.)/gs, (_, character) => ESCAPES[character] ?? character);
  const bound = Object.fromEntries(parameters.map(([name, value]) => [name.slice("param_".length), plain(value)]));
  return (await session.queryBindAsync(text, bound, { format })).bytes();
}

async function answer(request) {
  if (request.url === "/cpu") return JSON.stringify(process.cpuUsage());
  const given = Object.fromEntries(new URL(request.url, "http://localhost").searchParams);
  const {
    query,
    query_id: _,
    wait_end_of_query: __,
    database,
    default_format: format,
    insert_deduplication_token: token = "",
    ...rest
  } = given;
  const isParameter = ([name]) => name.startsWith("param_");
  const settings = Object.entries(rest).filter((entry) => !isParameter(entry));
  const body = await buffer(request);
  const key = JSON.stringify([database, settings]);
  if (!idle.has(key)) idle.set(key, []);
  const session = idle.get(key).pop() ?? (await open(database, settings));
  try {
    if (token) await session.queryAsync(`SET insert_deduplication_token = ${quoted(token)}`);
    return await run(session, query, Object.entries(rest).filter(isParameter), body, format);
  } finally {
    idle.get(key).push(session);
  }
}

const server = createServer({ keepAliveTimeout: 30_000 }, (request, response) =>
  answer(request).then(
    (bytes) => response.end(bytes),
    (error) => response.writeHead(500).end(error.message),
  ),
);
server.listen(Number(port), "127.0.0.1", () => console.log(`ClickHouse ${first.query("SELECT version()")} is ready`));
