import type { LoginState } from "../../collector/access/types.ts";
import type { ApiError } from "../../collector/api-types.ts";
import { interrupted, login, loseLogin } from "./login.ts";

interface Options {
  method?: string;
  body?: unknown;
  signal?: AbortSignal;
}

const TIMEOUT_MS = 60_000;
const LOGIN_STATE = "/api/dashboard/login";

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
  if (response.status === 401 && path !== "/api/login") loseLogin(method ? "action" : "reading");
  // The role may have changed since the page was drawn.
  if (response.status === 403 && path !== LOGIN_STATE) checkLogin().catch(() => {});
  const refusal: Partial<ApiError> = await response.json().catch(() => ({}));
  throw new RequestError(refusal.message ?? `The collector answered with status ${response.status}.`, response.status);
}

export async function request<Answer>(path: string, options: Options = {}): Promise<Answer> {
  const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(options.signal ? [options.signal] : [])]);
  return (await send(path, { ...options, signal })).json().catch(noAnswer);
}

/** Saves a file only once all of it has come. A link would fail in silence. */
export async function download(path: string, name: string): Promise<void> {
  const file = await (await send(path, { method: "GET" })).blob().catch(noAnswer);
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
}

export function post<Answer>(path: string, body: unknown): Promise<Answer> {
  return request(path, { method: "POST", body });
}

export async function checkLogin(): Promise<void> {
  const state = await request<LoginState>(LOGIN_STATE);
  if (JSON.stringify(state) === JSON.stringify(login.value)) return;
  if (state.operator) interrupted.set(undefined);
  else loseLogin("reading");
  login.set(state);
}

export async function logOut(): Promise<void> {
  await request("/api/login", { method: "DELETE" });
  loseLogin("reading");
  interrupted.set(undefined);
}
