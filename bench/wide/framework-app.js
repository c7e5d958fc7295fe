/** One framework's conformance adapter, playing turns with a tool for as long as its parent asks. */
import { Session } from "node:inspector/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { script } from "./framework-model.js";
import { excerpt, searchHits } from "./texts.js";

const MESSAGE_CHARS = 400;

/** The functions of Belay's bundle that took the most time in `work`, with the share of all samples that each had. */
async function profiled(work) {
  const session = new Session();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.setSamplingInterval", { interval: 200 });
  await session.post("Profiler.start");
  const result = await work();
  const { nodes, samples } = (await session.post("Profiler.stop")).profile;
  session.disconnect();
  const shares = new Map();
  for (const { callFrame, hitCount } of nodes.filter(({ callFrame }) => callFrame.url.endsWith("host.cjs"))) {
    const name = `${callFrame.functionName}:${callFrame.lineNumber + 1}`;
    shares.set(name, (shares.get(name) ?? 0) + hitCount / samples.length);
  }
  return { ...result, shares: [...shares].sort(([, a], [, b]) => b - a) };
}

export async function serve(url, name, load, belay) {
  const adapter = Object.values(await import(url)).find((each) => each.name === name);
  script.adapter = adapter;
  const driver = await adapter.drive(load);
  const message = (role) => ({ role, content: excerpt(MESSAGE_CHARS) });
  const exchange = () => [message("user"), message("assistant")];
  let number = 0;

  function conversationOf({ messages, hits, tools: toolCount, chunks }) {
    let history = Array.from({ length: messages / 2 }, exchange).flat();
    const execute = async () => JSON.stringify(searchHits(hits));
    const tools = Array.from({ length: toolCount }, (_, n) => ({
      name: `find_${n}`,
      description: excerpt(150),
      execute,
    }));
    return async () => {
      const n = number++;
      history = [...history.slice(2), ...exchange()];
      const answer = `Answer#${n} ${excerpt(chunks ? chunks * 6 : MESSAGE_CHARS).replace(/\s/g, " ")}.`;
      const calls = [{ id: `call_${n}`, name: tools.at(-1).name, args: { amount: n } }];
      script.turns = [
        { id: `ask_${n}`, calls },
        { id: `answer_${n}`, text: answer },
      ];
      script.charsSent = 0;
      script.threads.clear();
      const text = await driver.runTools({
        prompt: `Question#${n} ${excerpt(80)}`,
        history,
        tools,
        stream: chunks > 0,
      });
      const whole = text.includes(`Answer#${n}`) && script.charsSent > messages * MESSAGE_CHARS + hits * 200;
      if (!whole) throw new Error(`${name} did not play the whole turn: ${text}`);
      // A real call waits on a socket, which is when timers and exports get their turn.
      await nextTurn();
    };
  }

  const conversations = {};
  /** Plays `turns` turns, or as many as take `ms` of CPU. */
  async function play({ size, turns = Infinity, ms = Infinity }) {
    const key = JSON.stringify(size);
    conversations[key] ??= conversationOf(size);
    const before = process.cpuUsage();
    const spent = () => Object.values(process.cpuUsage(before)).reduce((user, system) => user + system);
    let played = 0;
    for (; played < turns && (ms === Infinity || spent() < ms * 1000); played++) await conversations[key]();
    await belay?.flush();
    return { turns: played, micros: spent() / played, total: number };
  }

  process.on("message", async (order) =>
    process.send(await (order.profile ? profiled(() => play(order)) : play(order))),
  );
  process.on("disconnect", () => process.exit());
  process.send("ready");
}
