import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { runApp } from "../support/app.ts";
import { loopbackCertificate } from "../support/certificate.ts";
import { startModel } from "../support/model.ts";
import { CLI, start } from "../support/process.ts";
import { tempFolder } from "../support/temp.ts";

const POLICY = "tools: { pay: { deny_if: args.amount > 1000 } }";
const ASK = { model: "gpt-4o", messages: [{ role: "user", content: "Pay both." }] };
const calls = [5, 5000].map((amount) => ({ id: `call_${amount}`, name: "pay", args: { amount } }));
const idsIn = (text) => [...new Set(text.match(/call_\d+/g))].join();

async function secureModel(skip) {
  const { key, cert, certFile } = loopbackCertificate(skip);
  const { url } = await startModel([{ calls }], async (handle) => {
    const server = createSecureServer({ key, cert, allowHTTP1: true }, async (request, response) =>
      handle(request, await buffer(request), response),
    );
    onTestFinished(() => void server.close());
    await once(server.listen(0, "127.0.0.1"), "listening");
    return `https://127.0.0.1:${server.address().port}`;
  });
  return { url, trusting: { NODE_EXTRA_CA_CERTS: certFile } };
}

test("over TLS, a denied call is withheld from fetch, node:https and node:http2", async ({ skip }) => {
  const { url, trusting } = await secureModel(skip);
  const source = `
    const [{ once }, https, http2, { text }] = await Promise.all(["events", "https", "http2", "stream/consumers"].map(load));
    const path = "/v1/chat/completions";
    const session = http2.connect("${url}");
    for (const stream of [false, true]) {
      const body = JSON.stringify({ ...${JSON.stringify(ASK)}, stream });
      const replies = [
        await (await fetch("${url}" + path, { method: "POST", body })).text(),
        await text((await once(https.request("${url}" + path, { method: "POST" }).end(body), "response"))[0]),
        await text(session.request({ ":method": "POST", ":path": path }).end(body)),
      ];
      for (const reply of replies) console.log(JSON.stringify(reply));
    }
    session.close();`;
  const { stdout, stderr } = await runApp(source, { policy: POLICY, env: trusting });
  expect(stdout.trim().split("\n").map(idsIn), stderr).toEqual(Array(6).fill("call_5"));
});

test("the proxy judges an upstream over TLS, and refuses one that it does not trust", async ({ skip }) => {
  const { url, trusting } = await secureModel(skip);
  const cwd = tempFolder({ "belay.yaml": POLICY });
  const through = async (env) => {
    const options = { cwd, env: { ...env, OTEL_TRACES_EXPORTER: "none", BELAY_STATE_DIR: cwd } };
    const proxy = start(process.execPath, [CLI, "proxy", "--upstream", url, "--port", "0"], options);
    const [address] = await proxy.printed(/http:\/\/[\d.]+:\d+/);
    return fetch(`${address}/v1/chat/completions`, { method: "POST", body: JSON.stringify({ ...ASK, stream: true }) });
  };
  const [trusted, untrusted] = await Promise.all([through(trusting), through({})]);
  expect(idsIn(await trusted.text())).toBe("call_5");
  expect([untrusted.status, await untrusted.text()]).toEqual([502, expect.stringContaining("certificate")]);
});
