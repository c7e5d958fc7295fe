import type { ApiError } from "../../collector/api-types.ts";
import { Store } from "../store.ts";

/** Undefined until the collector has said. */
export const loggedIn = new Store<boolean | undefined>(undefined);

interface Options {
  method?: string;
  body?: unknown;
  signal?: AbortSignal;
}

const TIMEOUT_MS = 60_000;

export class RequestError extends Error {
  /** Undefined where no answer came. */
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

function noAnswer(): never {
  throw new RequestError('The collector does not answer. Check that "belay serve" is running.');
}

async function send(path: string, { method, body, signal }: Options): Promise<Response> {
  const headers = { "content-type": "application/json" };
  const response = await fetch(path, { method, signal, headers, body: JSON.stringify(body) }).catch(noAnswer);
  if (response.ok) return response;
  if (response.status === 401) loggedIn.set(false);
  const refusal: Partial<ApiError> = await response.json().catch(() => ({}));
  throw new RequestError(refusal.message ?? `The collector answered with status ${response.status}.`, response.status);
}

export async function request<Answer>(path: string, options: Options = {}): Promise<Answer> {
  const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(options.signal ? [options.signal] : [])]);
  return (await send(path, { ...options, signal })).json().catch(noAnswer);
}

/** Saves a file only once all of it has come. A link would fail in silence. */
export async function download(path: string, name: string): Promise<void> {
  const file = await (await send(path, {})).blob().catch(noAnswer);
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
}

export function post<Answer>(path: string, body: unknown): Promise<Answer> {
  return request(path, { method: "POST", body });
}

export async function checkLogin(): Promise<void> {
  loggedIn.set((await request<{ logged_in: boolean }>("/api/dashboard/login")).logged_in);
}
