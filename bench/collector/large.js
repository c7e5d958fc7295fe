/** Spans that take the most memory for their size. Each has about `bytes`, and no text in common with another `n`. */
import { spansOf, turnsOf } from "./conversations.js";

export function largeSpans(texts) {
  const passages = (bytes, n) =>
    Array.from({ length: Math.floor(bytes / 4300) }, (_, m) => `${n} ${m} ${texts[m % texts.length]}`);
  const prose = (bytes, n) => passages(bytes, n).join("\n");
  const turn = (n, results = ["ok"]) => [...turnsOf(`large${n}`, results)].at(-1);
  const asking = (dialect, n, content) =>
    spansOf(dialect, {
      ...turn(n),
      history: [
        { role: "system", content: "Help." },
        { role: "user", content },
      ],
    })[0];
  const result = (n, text) => spansOf("Belay", turn(n, [text]))[1];
  const list = (bytes, item) => `[${`${item},`.repeat(Math.floor(bytes / (item.length + 1)) - 1)}${item}]`;
  return {
    "one message": (bytes, n) => asking("Belay", n, prose(bytes, n)),
    "one result": (bytes, n) => result(n, prose(bytes, n)),
    "one result in JSON": (bytes, n) => result(n, JSON.stringify({ text: prose(bytes, n) })),
    "many passages in JSON": (bytes, n) => result(n, JSON.stringify(passages(bytes, n))),
    "an image": (bytes, n) => result(n, Buffer.from(prose(bytes * 0.75, n)).toString("base64")),
    "tiny lists": (bytes, n) => result(n, list(bytes, `[[${n}]]`)),
    "tiny objects": (bytes, n) => result(n, list(bytes, `{"key":${n}}`)),
    "one message, in OpenInference": (bytes, n) => asking("OpenInference", n, prose(bytes / 2, n)),
    "a history, in OpenInference": (bytes, n) => spansOf("OpenInference", turn(n, passages(bytes / 2.4, n)))[0],
  };
}
