/** A request of `node:http2`. Its headers would leave at once, so the app gets a stand-in until the body is judged. */
import type {
  ClientHttp2Session,
  ClientHttp2Stream,
  ClientSessionRequestOptions,
  OutgoingHttpHeaders,
} from "node:http2";
import { Duplex, PassThrough } from "node:stream";
import type { Runtime } from "../../core/runtime.ts";
import type { WireRequest, WireResponse } from "../../formats/wire/message.ts";
import { guard } from "./guard.ts";
import { fromPairs, toRaw } from "./headers.ts";
import { cancel, readerOf } from "./readable.ts";

export type Open = (headers: OutgoingHttpHeaders, options?: ClientSessionRequestOptions) => ClientHttp2Stream;

const PASSED_EVENTS = ["ready", "headers", "continue", "trailers", "aborted", "frameError", "timeout"];

export class GuardedHttp2Stream extends Duplex {
  readonly session: ClientHttp2Session;
  readonly sentHeaders: OutgoingHttpHeaders;
  private readonly aborting = new AbortController();
  private readonly written = new PassThrough().on("error", () => {});
  private real: ClientHttp2Stream | undefined;
  private passed: WireResponse | undefined;
  private readBody: (() => void) | undefined;
  private wantsBody = false;
  private timeout = 0;
  private closeCode: number | undefined;

  constructor(
    runtime: Runtime,
    session: ClientHttp2Session,
    open: Open,
    url: string,
    given: OutgoingHttpHeaders,
    { signal: appSignal, endStream, ...options }: ClientSessionRequestOptions = {},
  ) {
    super({ signal: appSignal });
    this.session = session;
    this.sentHeaders = given;
    const headers = fromPairs(Object.entries(given));
    const { signal } = this.aborting;
    const send = (sent: WireRequest): Promise<WireResponse> =>
      this.send(() => open(sent.headers === headers ? given : sent.headers, options), sent.body);
    const method = String(given[":method"] ?? "GET");
    guard({ method, url, headers, body: this.written }, send, { runtime, signal }).then(
      (passed) => process.nextTick(() => this.deliver(passed)),
      (error) => this.destroy(error),
    );
    if (endStream ?? method === "GET") this.end();
  }

  get id(): number | undefined {
    return this.real?.id;
  }

  get pending(): boolean {
    return this.real?.pending ?? true;
  }

  get aborted(): boolean {
    return this.real?.aborted ?? false;
  }

  get rstCode(): number {
    return this.closeCode ?? this.real?.rstCode ?? 0;
  }

  setTimeout(milliseconds: number, listener?: () => void): this {
    this.timeout = milliseconds;
    this.real?.setTimeout(milliseconds);
    return listener ? this.once("timeout", listener) : this;
  }

  close(code = 0, listener?: () => void): void {
    this.closeCode = code;
    if (listener) this.once("close", listener);
    this.real?.close(code);
    if (code !== 0 || !this.passed) return void this.destroy();
    // Node ends the body of a stream that is closed with no error.
    this.stopSending();
    this.push(null);
    this.read(0);
  }

  override _write(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    this.written.write(chunk, () => done());
  }

  override _final(done: () => void): void {
    this.written.end();
    done();
  }

  override _read(): void {
    this.wantsBody = true;
    this.readBody?.();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (!this.readableEnded) this.stopSending(error ?? undefined);
    done(error);
  }

  private stopSending(reason?: Error): void {
    this.aborting.abort(reason);
    this.written.destroy();
    if (this.passed) cancel(this.passed.body);
    this.real?.destroy();
  }

  private send(open: () => ClientHttp2Stream, body: WireRequest["body"]): Promise<WireResponse> {
    return new Promise((resolve, reject) => {
      this.aborting.signal.throwIfAborted();
      const real = open();
      this.real = real;
      for (const event of PASSED_EVENTS) real.on(event, (...args) => this.emit(event, ...args));
      real.on("error", reject).on("close", () => reject(new Error("the stream closed before its response")));
      real.on("response", ({ ":status": status = 0, ...headers }) => resolve({ status, headers, body: real }));
      if (this.timeout > 0) real.setTimeout(this.timeout);
      if (!real.writableEnded) real.end(body);
    });
  }

  private deliver(passed: WireResponse): void {
    if (this.destroyed) {
      cancel(passed.body);
      return;
    }
    this.passed = passed;
    const headers = { ":status": passed.status, ...passed.headers };
    this.emit("response", headers, 0, toRaw({ ...headers, ":status": String(passed.status) }));
    this.readBody = readerOf(passed.body, {
      push: (piece) => this.closeCode === undefined && this.push(piece),
      destroy: (error) => this.closeCode === undefined && this.destroy(error),
    });
    if (this.wantsBody) this.readBody();
  }
}
