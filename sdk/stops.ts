/** Keeps this process's stop list the same as its collector's, by a long poll that holds neither a call nor the process. */
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { threadId } from "node:worker_threads";
import { digest } from "../core/digest.ts";
import { reportFault, warnOnce } from "../core/log.ts";
import { StopList } from "../core/pipeline/stops.ts";
import { appStateDir, ensurePrivateDir } from "../core/state-dir.ts";
import { untraced } from "../exporter/delivery/batch-processor.ts";
import { clientFor, supervise } from "../exporter/delivery/http.ts";
import type { Destination } from "../exporter/delivery/types.ts";

/** Short, since a collector that has hung is noticed only when a poll is overdue. */
const POLL_SECONDS = 5;
const TIMEOUT_MS = (POLL_SECONDS + 3) * 1000;
const RETRY_MS = 500;
/** Keeps a proxy that answers at once from making a busy loop. */
const UNCHANGED_MS = 100;
/** For a collector that refuses the key, or is too old to have stops. */
const REFUSED_RETRY_MS = 10_000;
/** How long, once in its life, a process holds calls for its first list. A script would otherwise be over before it came. */
const FIRST_LIST_MS = 500;

interface Listing {
  readonly version: string;
  readonly stops: readonly string[];
}

function parse(text: string): Listing {
  const { version, stops } = JSON.parse(text);
  if (typeof version !== "string" || !Array.isArray(stops)) throw new SyntaxError("This is no stop list.");
  return { version, stops };
}

export class StopListener {
  readonly list: StopList;
  private readonly collector: Destination;
  private version = "";
  private request: AbortController | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;
  private release: (() => void) | undefined;

  constructor(collector: Destination, service: string) {
    this.collector = { ...collector, url: new URL("stops", collector.url).href, timeoutMs: TIMEOUT_MS };
    this.list = new StopList(service);
    this.load();
    let waiting: Promise<void> | undefined;
    this.list.firstList = () =>
      (waiting ??= new Promise((resolve) => {
        const limit = setTimeout(() => this.stopWaiting(), FIRST_LIST_MS);
        this.release = () => resolve(clearTimeout(limit));
      }));
    this.pollIn(0, 0);
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
    this.request?.abort();
    this.stopWaiting();
  }

  private stopWaiting(): void {
    this.list.firstList = undefined;
    this.release?.();
  }

  private pollIn(ms: number, waitSeconds = POLL_SECONDS): void {
    if (this.isClosed) return;
    const poll = async (): Promise<void> => {
      const pauseMs = await this.poll(waitSeconds).catch(() => RETRY_MS);
      this.stopWaiting();
      this.pollIn(pauseMs);
    };
    this.timer = setTimeout(() => untraced(poll), ms).unref();
  }

  /** Answers with the pause before the next poll. */
  private async poll(waitSeconds: number): Promise<number> {
    const { status, text } = await this.get(`?wait=${waitSeconds}&version=${encodeURIComponent(this.version)}`);
    if (status === 204) return UNCHANGED_MS;
    if (status === 401 || status === 403)
      warnOnce(`the collector answered HTTP ${status}, so "belay stop" cannot reach this app. Check BELAY_INGEST_KEY.`);
    if (status !== 200) return status >= 500 || status === 429 ? RETRY_MS : REFUSED_RETRY_MS;
    const { version, stops } = parse(text);
    if (version === this.version) return RETRY_MS;
    const isWorthSaving = this.version !== "" || stops.length > 0;
    this.version = version;
    this.list.replace(stops);
    if (isWorthSaving) this.save(text);
    return 0;
  }

  private get(query: string): Promise<{ status: number; text: string }> {
    const { url, headers } = this.collector;
    this.request = new AbortController();
    const { signal } = this.request;
    return new Promise((resolve, reject) => {
      const request = clientFor(url).get(url + query, { headers }, (response) => {
        const pieces: Buffer[] = [];
        response.on("error", reject).on("data", (piece: Buffer) => pieces.push(piece));
        response.on("end", () => resolve({ status: response.statusCode ?? 0, text: String(Buffer.concat(pieces)) }));
      });
      supervise(request.on("error", reject), this.collector, signal);
    });
  }

  private get file(): string {
    return join(appStateDir(process.cwd()), `stops-${digest(this.collector.url).slice(0, 12)}.json`);
  }

  /** The last list that any process of this app had, for a restart while the collector is down. */
  private load(): void {
    try {
      const { version, stops } = parse(readFileSync(this.file, "utf8"));
      this.version = version;
      this.list.replace(stops);
    } catch (error) {
      if (!/^(ENOENT|ENOTDIR)$/.test(String((error as NodeJS.ErrnoException).code)))
        reportFault("read the saved list of stops", error);
    }
  }

  private save(text: string): void {
    try {
      const { file } = this;
      const draft = `${file}.${process.pid}-${threadId}`;
      ensurePrivateDir(dirname(file));
      writeFileSync(draft, text, { mode: 0o600 });
      renameSync(draft, file);
    } catch (error) {
      reportFault("save the list of stops for a restart", error);
    }
  }
}
