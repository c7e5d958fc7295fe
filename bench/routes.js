/** Every route of the collector, at a usual size and at ten times that. Usage: node bench/routes.js [sqlite|postgres] */
import { CROWD, crowd } from "./collector/crowd.js";
import { routeCases } from "./collector/route-cases.js";
import { medianMs, REPEATS, untilIndexed, withServe } from "./collector/serve.js";

const [store = "sqlite"] = process.argv.slice(2);
if (!["sqlite", "postgres"].includes(store)) throw new Error("Name the store: sqlite or postgres.");

const rows = new Map();
for (const scale of [1, 10]) {
  await withServe(store, async (server) => {
    console.error(`Filling the store, at ${scale} times the usual size...`);
    const stored = await crowd(server, scale);
    await untilIndexed(server);
    for (const [route, what = "", prepare = () => ({})] of routeCases(server, stored, scale)) {
      const [method, own] = route.split(" ");
      const ask = ({ search, path = own, body, type }) =>
        search ? server.search(search) : server.call(method, path, body, type);
      const title = `\`${route}\` | ${what}`;
      rows.set(title, [...(rows.get(title) ?? []), await medianMs(ask, prepare)]);
    }
  });
}

console.log("| Route | Request | Usual, ms | Ten times, ms | Ratio |\n| --- | --- | ---: | ---: | ---: |");
for (const [title, [usual, large]] of rows)
  console.log(`| ${title} | ${usual} | ${large} | ${(large / usual).toFixed(1)} |`);
console.log(`
The median of ${REPEATS} requests to a real "belay serve" on ${store}, over HTTP and parsed, on Node ${process.versions.node}.
The usual store holds ${CROWD}. The larger has ten times each, and each size named above is ten times as large.
A search goes on until it has 50 runs or has ruled out the rest. Text is taken from this manual.`);
