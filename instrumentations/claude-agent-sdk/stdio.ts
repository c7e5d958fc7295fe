/** Gates a query between the SDK and its process, which exchange one JSON message a line. */
import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { finished, PassThrough, Readable, type Writable } from "node:stream";
import { errorMessage } from "../../core/log.ts";
import { parseJson } from "../../formats/wire/body.ts";
import { type Frame, ndjson } from "../../formats/wire/framing.ts";
import { TIMEOUT_SECONDS } from "./hooks.ts";
import { QueryRun } from "./run.ts";
import type { Hook, HookInput, Hooks, Options, Query, UserMessage } from "./types.ts";

interface Matcher {
  hookCallbackIds: string[];
  timeout?: number;
}

interface ControlRequest {
  subtype: string;
  hooks?: Record<string, Matcher[]>;
  forwardSubagentText?: boolean;
  model?: string;
  callback_id?: string;
  tool_name?: string;
  tool_use_id?: string;
  input?: unknown;
}

interface Line {
  type?: string;
  subtype?: string;
  state?: string;
  request_id: string;
  request?: ControlRequest;
  response?: { subtype: string; request_id: string; response?: unknown; error?: string };
}

const EVENT_FLAGS = ["--include-partial-messages", "--include-hook-events"];

const mapValues = <From, To>(record: Record<string, From[] | undefined>, map: (each: From) => To) =>
  Object.fromEntries(Object.entries(record).map(([key, list = []]) => [key, list.map(map)]));

/** The options of `query()`, as far as the command line shows them. */
function optionsIn(args: string[], env: NodeJS.ProcessEnv): Options {
  const flag = (name: string): string | undefined => {
    const at = args.findIndex((arg) => arg === name || arg.startsWith(`${name}=`));
    return at < 0 ? undefined : args[at]?.slice(name.length + 1) || (args[at + 1] ?? "");
  };
  const promptTool = flag("--permission-prompt-tool");
  return {
    agent: flag("--agent"),
    model: flag("--model"),
    resume: flag("--resume"),
    continue: args.includes("--continue"),
    env,
    extraArgs: args.includes("--bare") ? { bare: null } : {},
    settings: parseJson(flag("--settings") ?? "") as Options["settings"],
    permissionPromptToolName: promptTool === "stdio" ? undefined : promptTool,
    includePartialMessages: args.includes("--include-partial-messages"),
    includeHookEvents: args.includes("--include-hook-events"),
  };
}

/** One end of the conversation, to which Belay may put requests of its own. */
class Peer {
  private readonly stream: Writable;
  private readonly asked = new Map<string, (response: NonNullable<Line["response"]>) => void>();

  constructor(stream: Writable) {
    this.stream = stream.on("error", () => {});
  }

  write(line: Uint8Array | string): void {
    if (this.stream.writable) this.stream.write(line);
  }

  /** The SDK reads with `readline`, which also ends a line at Unicode's separators. */
  send(message: object): void {
    this.write(`${JSON.stringify(message).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029")}\n`);
  }

  ask<Answer>(request: ControlRequest, signal?: AbortSignal): Promise<Answer> {
    const id = randomUUID();
    this.send({ type: "control_request", request_id: id, request });
    signal?.addEventListener("abort", () => this.send({ type: "control_cancel_request", request_id: id }));
    return new Promise((resolve, reject) =>
      this.asked.set(id, ({ subtype, response, error }) =>
        subtype === "success" ? resolve(response as Answer) : reject(new Error(error)),
      ),
    );
  }

  /** Answers with true if the line is the response to one of those requests. */
  takeResponse({ response }: Line): boolean {
    if (response) this.asked.get(response.request_id)?.(response);
    return response !== undefined && this.asked.delete(response.request_id);
  }
}

class StdioGate {
  readonly stdin = new PassThrough();
  readonly stdout = new PassThrough();
  private readonly child: ChildProcess;
  private readonly childInput: Writable;
  private readonly given: Options;
  private readonly cli: Peer;
  private readonly sdk = new Peer(this.stdout);
  private readonly messages = new Readable({ objectMode: true, read() {} });
  private readonly callbacks = new Map<string | undefined, Hook>();
  private readonly answering = new Map<string, AbortController>();
  private readonly models = { id: "", list: [] as Awaited<ReturnType<Query["supportedModels"]>> };
  private run: QueryRun | undefined;
  private hooks: ControlRequest["hooks"];
  private hasStarted = false;
  private owesResult = false;
  private isIdle = true;
  private inputEnded = false;

  constructor(child: ChildProcess, given: Options) {
    this.child = child;
    this.given = given;
    this.childInput = child.stdin as Writable;
    this.cli = new Peer(this.childInput);
    this.readLines(this.stdin, this.fromSdk, () => {
      this.inputEnded = true;
      this.endInputIfDone();
    });
    this.readLines(child.stdout as Readable, this.fromCli, () => {
      for (const request of this.answering.values()) request.abort();
      if (this.run) this.messages.push(null);
      else this.stdout.end();
    });
  }

  /** `take` answers with the peer to which the line goes on as it is, if any. */
  private readLines(input: Readable, take: (line: Line) => Peer | undefined, onEnd: () => void): void {
    const lines = ndjson.split();
    const takeAll = (frames: Frame[]): void => {
      try {
        for (const { bytes, chunk = {} } of frames) take.call(this, chunk as Line)?.write(bytes as Uint8Array);
      } catch (error) {
        this.fail(error);
      }
    };
    input.on("data", (bytes) => takeAll(lines.push(bytes)));
    finished(input, { writable: false }, () => {
      takeAll(lines.end());
      onEnd();
    });
  }

  private fromSdk(line: Line): Peer | undefined {
    const { type, request } = line;
    if (this.sdk.takeResponse(line)) return;
    if (!this.hasStarted && (type === "user" || request?.subtype === "initialize")) this.start(request);
    if (!this.run) return this.cli;
    if (request?.subtype === "initialize") {
      this.models.id = line.request_id;
      return void this.cli.send({ ...line, request: { ...request, hooks: this.hooks, forwardSubagentText: true } });
    }
    if (request?.subtype === "set_model") this.run.model = request.model;
    if (type === "user") {
      this.owesResult = true;
      this.run.prompts.noteMessage(line as unknown as UserMessage);
    }
    return this.cli;
  }

  private start(initialize: ControlRequest | undefined): void {
    this.hasStarted = true;
    const { hooks: registered = {}, forwardSubagentText } = initialize ?? {};
    // The SDK's patch has this query.
    if (registered.PostToolBatch?.some(({ timeout }) => timeout === TIMEOUT_SECONDS)) return;
    const hooks: Hooks = mapValues(registered, ({ hookCallbackIds, ...matcher }) => ({
      ...matcher,
      hooks: hookCallbackIds.map(
        (id): Hook =>
          (input, callId, { signal }) =>
            this.sdk.ask({ subtype: "hook_callback", callback_id: id, input, tool_use_id: callId }, signal),
      ),
    }));
    const canUseTool: Options["canUseTool"] = (_name, _input, options) => {
      const { request, signal } = options as typeof options & { request: ControlRequest; signal: AbortSignal };
      return this.sdk.ask(request, signal);
    };
    const run = new QueryRun({ ...this.given, hooks, canUseTool, forwardSubagentText });
    this.run = run;
    this.hooks = mapValues(run.options.hooks ?? {}, ({ hooks: functions, ...matcher }) => ({
      ...matcher,
      hookCallbackIds: functions.map((hook) => {
        const id = `belay_${this.callbacks.size}`;
        this.callbacks.set(id, hook);
        return id;
      }),
    }));
    run.attach({
      supportedModels: async () => this.models.list,
      getHooksListing: () => this.cli.ask({ subtype: "get_hooks_listing" }),
      interrupt: () => this.cli.ask({ subtype: "interrupt" }),
    });
    if (!initialize) this.cli.ask({ subtype: "initialize", hooks: this.hooks }).catch((error) => this.fail(error));
    run
      .read(this.messages, (message) => this.sdk.send(message))
      .then(
        () => this.stdout.end(),
        (error) => this.fail(error),
      );
  }

  private fromCli(line: Line): Peer | undefined {
    const { type, request, response, request_id: id } = line;
    if (!this.run || type === undefined) return this.sdk;
    if (this.cli.takeResponse(line)) return;
    if (response?.request_id === this.models.id) this.models.list = Object(response.response).models ?? [];
    if (type === "control_cancel_request") this.answering.get(id)?.abort();
    if (request?.subtype === "can_use_tool" || this.callbacks.has(request?.callback_id))
      return void this.answer(id, request as ControlRequest);
    if (type.startsWith("control_")) return this.sdk;
    if (type === "result") this.owesResult = false;
    if (line.subtype === "session_state_changed") this.isIdle = line.state === "idle";
    this.messages.push(line);
    return void this.endInputIfDone();
  }

  private async answer(id: string, request: ControlRequest): Promise<void> {
    const { input, tool_use_id: callId = "", tool_name: name = "" } = request;
    const controller = new AbortController();
    this.answering.set(id, controller);
    const options = { signal: controller.signal, toolUseID: callId, request };
    const hook = this.callbacks.get(request.callback_id);
    const answer = hook
      ? hook(input as HookInput, callId, options)
      : this.run?.options.canUseTool?.(name, input, options);
    const outcome = await answer?.then(
      (response) => ({ subtype: "success", response }),
      (error) => ({ subtype: "error", error: errorMessage(error) }),
    );
    this.answering.delete(id);
    if (!controller.signal.aborted)
      this.cli.send({ type: "control_response", response: { ...outcome, request_id: id } });
  }

  /** An SDK that has no hooks of its own closes the input early, and Belay's hooks still have to answer. */
  private endInputIfDone(): void {
    if (this.inputEnded && !this.owesResult && this.isIdle) this.childInput.end();
  }

  private fail(error: unknown): void {
    this.childInput.end();
    this.child.kill();
    this.stdout.destroy(error as Error);
  }
}

export function gateProcess(
  child: ChildProcess,
  args: string[],
  env: NodeJS.ProcessEnv,
  spawn: (args: string[]) => unknown,
): unknown {
  const at = args.indexOf("--input-format");
  // In a shell's command line, the flags have no place of their own.
  const missing = EVENT_FLAGS.filter((flag) => !args.some((arg) => arg.includes(flag)));
  const changed =
    at < 0
      ? args.map((arg) => arg.replace("--input-format", [...missing, "--input-format"].join(" ")))
      : args.toSpliced(at + 2, 0, ...missing);
  const spawned = spawn(changed);
  if (!child.stdin || !child.stdout) return spawned;
  const { stdin, stdout } = new StdioGate(child, optionsIn(args, env));
  for (const [name, value] of Object.entries({ stdin, stdout }))
    Object.defineProperty(child, name, { value, writable: true, configurable: true, enumerable: true });
  return spawned;
}
