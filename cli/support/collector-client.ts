import { operatorToken } from "../../collector/access/operator-token.ts";
import type { TraceDetail } from "../../collector/api-types.ts";
import { overHttp, readTraces } from "../../collector/texts/read-traces.ts";
import { parseExact } from "../../core/exact-json.ts";
import { envText } from "../../core/settings.ts";

export const DEFAULT_URL = "http://127.0.0.1:4318";
const PROBE_TIMEOUT_MS = 3000;

/** The operator's side of a collector's API. */
export class CollectorClient {
  readonly url: string;
  /** Whether the collector was started for this command, and so ends with it. */
  readonly temporary: boolean;

  constructor(url: string, temporary = false) {
    this.temporary = temporary;
    this.url = url.replace(/\/$/, "");
  }

  async isListening(): Promise<boolean> {
    try {
      const response = await fetch(`${this.url}/api/health`, { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) });
      return ((await response.json()) as { name?: string }).name === "belay";
    } catch {
      return false;
    }
  }

  async request<Answer>(path: string, method = "GET", body?: unknown): Promise<Answer> {
    const own = envText("BELAY_OPERATOR_TOKEN");
    const response = await fetch(this.url + path, {
      method,
      headers: { authorization: `Bearer ${own ?? operatorToken()}`, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    if (response.status === 401) {
      const fix = own
        ? "BELAY_OPERATOR_TOKEN, which may have been revoked."
        : "the operator token. Set BELAY_ADMIN_TOKEN, or BELAY_OPERATOR_TOKEN to a token of your own.";
      throw new Error(`${this.url} refused ${fix}`);
    }
    const answer = await (path.startsWith("/api/approvals") ? response.text().then(parseExact) : response.json());
    if (!response.ok) throw new Error((answer as { message?: string }).message ?? `HTTP ${response.status}`);
    return answer as Answer;
  }

  /** Whole traces, in the order of `ids`. Each text that they repeat is fetched and kept once. */
  traces(ids: readonly string[]): Promise<TraceDetail[]> {
    return readTraces(
      overHttp((path, body) => this.request(path, "POST", body)),
      ids,
    );
  }

  /** A trace, by its id or the start of it. */
  async trace(id: string): Promise<TraceDetail> {
    const [detail] = await this.traces([id]);
    if (!detail) throw new Error("No trace has that id.");
    return detail;
  }

  /** An address that logs a browser in once, and then shows a page of the dashboard. */
  async loginLink(page = "/"): Promise<string> {
    const { path } = await this.request<{ path: string }>("/api/login-links", "POST");
    return `${this.url}${path}${page === "/" ? "" : `?next=${encodeURIComponent(page)}`}`;
  }
}

/** Works with the collector that is listening, or else with one started on this user's store for the purpose. */
export async function withCollector<Result>(work: (client: CollectorClient) => Promise<Result>): Promise<Result> {
  const named = envText("BELAY_COLLECTOR_URL");
  const client = new CollectorClient(named ?? DEFAULT_URL);
  if (await client.isListening()) return work(client);
  if (named) throw new Error(`no collector answers at ${named}. Start "belay serve", or unset BELAY_COLLECTOR_URL.`);

  const { startCollector } = await import("../../collector/server.ts");
  const collector = await startCollector({ host: "127.0.0.1", port: 0 });
  try {
    return await work(new CollectorClient(collector.url, true));
  } finally {
    await collector.close();
  }
}
