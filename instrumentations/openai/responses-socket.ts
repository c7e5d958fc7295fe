/** `ResponsesWS`. Each `response.create` is judged as a streamed request, and its lane's events as the response. */
import { once } from "node:events";
import { Readable } from "node:stream";
import { runtime } from "../../core/runtime.ts";
import { openUnjudged } from "../../core/unjudged.ts";
import { isObject, parseJson, piecesOf, readBody, textOf } from "../../formats/wire/body.ts";
import { sse } from "../../formats/wire/framing.ts";
import type { Send } from "../../formats/wire/message.ts";
import { errorBody, refuseUnjudged } from "../../formats/wire/refusal.ts";
import { guard } from "../http/guard.ts";

/** A socket of the `ws` package. */
interface Socket {
  readonly readyState: number;
  send(data: unknown, ...rest: unknown[]): void;
  emit(event: string, ...args: unknown[]): boolean;
}

type CreateSocket = (this: unknown, url: URL, ...rest: unknown[]) => { platformSocket: Socket };

const LAST_EVENT = /^(?:error|response\.(?:completed|failed|incomplete))$/;
const JSON_TYPE = { "content-type": "application/json" };

class SocketGate {
  private readonly url: string;
  private readonly send: Socket["send"];
  private readonly emit: Socket["emit"];
  /** The response under way in each lane. */
  private readonly open = new Map<unknown, Readable>();
  /** The provider answers a lane's requests in order, so each waits here for the one before it. */
  private readonly lanes = new Map<unknown, Promise<void>>();
  private isClosed = false;

  constructor(socket: Socket, url: URL) {
    this.url = url.href.replace(/^ws/, "http");
    this.send = socket.send.bind(socket);
    this.emit = socket.emit.bind(socket);
    socket.send = (data, ...rest) => (socket.readyState === 1 ? this.fromApp(data, rest) : this.send(data, ...rest));
    socket.emit = (event, ...args) => {
      if (event === "message") this.fromProvider(args);
      else if (event === "close") this.close(args);
      else return this.emit(event, ...args);
      return true;
    };
  }

  private fromApp(data: unknown, rest: unknown[]): void {
    const text = String(data);
    const event = parseJson(text);
    const lane = isObject(event) ? (event.stream_id ?? undefined) : undefined;
    if (!isObject(event) || event.type !== "response.create") {
      const error = refuseUnjudged(runtime, "websocket", this.url, "only response.create can be judged on a WebSocket");
      if (error) this.deliver({ ...errorBody(error, 400), stream_id: lane });
      else this.send(data, ...rest);
      return;
    }
    const done = (this.lanes.get(lane) ?? Promise.resolve())
      .then(() => this.exchange(event, lane, rest))
      .catch((error) => void (this.isClosed || this.deliver({ ...errorBody(error, 400), stream_id: lane })))
      .then(() => void (this.lanes.get(lane) === done && this.lanes.delete(lane)));
    this.lanes.set(lane, done);
  }

  private async exchange(event: Record<string, unknown>, lane: unknown, rest: unknown[]): Promise<void> {
    let ended: Promise<unknown> | undefined;
    const send: Send = async ({ body }) => {
      if (this.isClosed) throw new Error("the WebSocket has closed");
      const events = new Readable({ objectMode: true, read() {} });
      this.open.set(lane, events);
      ended = once(events, "over");
      this.send(JSON.stringify({ ...JSON.parse(textOf(body)), stream: event.stream }), ...rest);
      return { status: 200, headers: { "content-type": "text/event-stream" }, body: events };
    };
    const request = {
      method: "POST",
      url: this.url,
      headers: JSON_TYPE,
      body: JSON.stringify({ ...event, stream: true }),
    };
    try {
      const { status, body } = await guard(request, send, { runtime, sendsOnce: true, vetoAsEvent: true });
      if (status >= 300) return this.deliver({ ...JSON.parse(textOf(await readBody(body))), status, stream_id: lane });
      const frames = sse.split();
      for await (const piece of piecesOf(body))
        for (const { chunk } of frames.push(piece)) if (chunk) this.deliver({ ...chunk, stream_id: lane });
    } finally {
      // The provider goes on with a response that a guard has stopped.
      await ended?.catch(() => {});
    }
  }

  private fromProvider(args: unknown[]): void {
    const event = parseJson(String(args[0]));
    const lane = isObject(event) ? (event.stream_id ?? undefined) : undefined;
    const events = this.open.get(lane);
    if (!events || !isObject(event)) {
      const isOfAnswer = isObject(event) && (event.item ?? event.response) !== undefined;
      if (!isOfAnswer || !refuseUnjudged(runtime, "websocket", this.url, "a response came that no request asked for"))
        this.emit("message", ...args);
      return;
    }
    events.push(sse.encode(event));
    if (LAST_EVENT.test(String(event.type))) this.endResponse(lane);
  }

  private endResponse(lane: unknown, error?: Error): void {
    const events = this.open.get(lane);
    this.open.delete(lane);
    events?.emit("over");
    if (error) events?.on("error", () => {}).destroy(error);
    else events?.push(null);
  }

  /** Outside the promise, so that a listener's exception is uncaught, as it is without Belay. */
  private deliver(event: object): void {
    process.nextTick(() => this.emit("message", Buffer.from(JSON.stringify(event)), false));
  }

  /** A response that arrived whole still reaches the app before the close does. */
  private close(args: unknown[]): void {
    this.isClosed = true;
    for (const lane of this.open.keys()) this.endResponse(lane, new Error("the WebSocket closed in mid-response"));
    Promise.all(this.lanes.values()).then(() => process.nextTick(() => this.emit("close", ...args)));
  }
}

export function gateSocket(original: CreateSocket): CreateSocket {
  return function createSocket(url, ...rest) {
    const adapter = openUnjudged(() => original.call(this, url, ...rest));
    new SocketGate(adapter.platformSocket, url);
    return adapter;
  };
}
