import { AsyncResource } from "node:async_hooks";
import { AgentOperation } from "../../core/pipeline/agent.ts";
import type { TextRewrite } from "../../core/pipeline/model.ts";
import { mapReplyTexts, type Reply } from "../../formats/anthropic/messages.ts";
import { nextTurn, reviseCanUseTool } from "./app-hooks.ts";
import { hooksFor } from "./hooks.ts";
import { relay, wasAskedFor } from "./messages.ts";
import { ModelCalls, UsageTotals } from "./model.ts";
import { Prompts } from "./prompts.ts";
import { isBare, refuseBareMode, refuseOutsidePermissions } from "./refusals.ts";
import { gateServers } from "./servers.ts";
import { SettingsHooks } from "./settings-hooks.ts";
import { ToolCalls } from "./tools.ts";
import type {
  HookEvent,
  HookInput,
  McpServers,
  Options,
  Prompt,
  Query,
  ResultMessage,
  SdkMessage,
  UserMessage,
} from "./types.ts";

type Controls = Pick<Query, "supportedModels" | "getHooksListing" | "interrupt">;

const namedError = (name: string): Error => Object.assign(new Error(name), { name });

/** One query as one agent run. It starts at the first hook, which tells the session's id. */
export class QueryRun {
  /** The app's options with Belay's hooks. */
  readonly options: Options;
  readonly calls: ToolCalls = new ToolCalls();
  /** Why the turn is being stopped. */
  refusal: Error | undefined;
  readonly settingsHooks: SettingsHooks = new SettingsHooks();
  readonly prompts: Prompts = new Prompts();
  model: string | undefined;
  /** Settles once the message that is being read has been taken in. */
  private takingIn: Promise<unknown> | undefined;
  private readonly given: Options;
  private readonly usage: UsageTotals;
  private readonly subagents = new Map<string, ModelCalls>();
  /** The id of the tool call that started each subagent. */
  private readonly startedBy = new Map<string | undefined, string | undefined>();
  private readonly releases: (() => void)[] = [];
  private caller: AsyncResource | undefined;
  private query: Controls | undefined;
  private prompt: string | undefined;
  private main: ModelCalls | undefined;
  private hasBegun = false;
  private held: SdkMessage[] = [];
  private rewrite: TextRewrite | undefined;
  private totals: ResultMessage["modelUsage"];
  private isAnswered = false;

  constructor(given: Options = {}) {
    if (isBare(given)) refuseBareMode();
    this.given = given;
    this.usage = new UsageTotals(Boolean(given.resume ?? given.continue));
    this.options = {
      ...given,
      hooks: hooksFor(this, given.hooks),
      ...(given.canUseTool && { canUseTool: reviseCanUseTool(given.canUseTool, this.calls) }),
      includePartialMessages: true,
      includeHookEvents: true,
      forwardSubagentText: true,
    };
  }

  /** Ties the run to its process, and to the caller's trace and session. */
  attach(query: Controls, model: string | undefined = this.given.model): void {
    this.caller = new AsyncResource("belay.query");
    this.query = query;
    this.model = model;
  }

  follow(prompt: Prompt, open: (prompt: Prompt) => Query, model?: string): Query {
    const query = open(this.prompts.note(prompt));
    this.attach(query, model);
    this.prompt = typeof prompt === "string" ? prompt : undefined;
    this.releases.push(gateServers(this.given.mcpServers, this.calls));
    const { setModel, setMcpServers, streamInput } = query;
    query.setModel = async (next?: string) => {
      await setModel.call(query, next);
      this.model = next;
    };
    query.setMcpServers = (servers: McpServers, ...rest: []) => {
      this.releases.push(gateServers(servers, this.calls));
      return setMcpServers.call(query, servers, ...rest);
    };
    query.streamInput = (stream: AsyncIterable<UserMessage>) => streamInput.call(query, this.prompts.noteEach(stream));
    relay(query, (source, pass) => this.read(source, pass));
    return query;
  }

  /** Settles once every message that came before a hook has been taken in. */
  async caughtUp(): Promise<void> {
    let awaited: unknown;
    do {
      awaited = this.takingIn;
      await awaited;
      await nextTurn();
    } while (awaited !== this.takingIn);
  }

  refuse(error: unknown): undefined {
    this.refusal ??= error as Error;
  }

  /** The main agent, or the subagent in which a hook fired. */
  agentOf({ session_id, agent_id: id, agent_type: name, model }: Partial<HookInput>): ModelCalls {
    if (!this.main) {
      // A fork has read all that its origin has.
      const sessionId = this.given.resume ?? session_id;
      const run = { name: this.given.agent, provider: "anthropic", model: this.model, input: this.prompt, sessionId };
      const operation = (this.caller as AsyncResource).runInAsyncScope(() => new AgentOperation(run));
      this.main = new ModelCalls(operation, this.usage, this.model);
    }
    let agent = id === undefined ? this.main : this.subagents.get(id);
    if (!agent) {
      const parent = this.calls.get(this.startedBy.get(id)) ?? this.main.agent;
      const operation = parent.enter(() => new AgentOperation({ name, provider: "anthropic" }));
      agent = new ModelCalls(operation, this.usage, undefined);
      this.subagents.set(id as string, agent);
    }
    agent.model = model ?? agent.model;
    return agent;
  }

  async beginTurn(input: HookInput): Promise<void> {
    const main = this.agentOf(input);
    if (!this.hasBegun) await (main.agent as AgentOperation).admit();
    this.hasBegun = true;
    this.isAnswered = false;
    const listing = await this.query?.getHooksListing?.().catch(() => undefined);
    this.settingsHooks.listed = listing?.hooks ?? [];
    refuseOutsidePermissions(this.given, this.settingsHooks.listed);
    // This hook does not name the model, and a budget in dollars needs more than an alias.
    const models = await this.query?.supportedModels();
    const chosen = this.model ?? "default";
    main.model = models?.find(({ value }) => value === chosen)?.resolvedModel ?? this.model;
    await main.admit(this.prompts.take(input.prompt));
  }

  /** After a batch of tool calls, and before the request that takes their results to the model. */
  async continueTurn(input: HookInput): Promise<void> {
    const agent = this.agentOf(input);
    await this.calls.closeBatch(input);
    await this.completeAnswer(agent);
    const stop = this.refusal ?? this.calls.leak;
    if (stop) throw stop;
    // This tool delivers the final answer, and no request follows it.
    if (!input.tool_calls.every(({ tool_name }) => tool_name === "StructuredOutput")) await agent.admit();
  }

  async endSubagent({ agent_id: id = "" }: HookInput): Promise<void> {
    const subagent = this.subagents.get(id);
    this.subagents.delete(id);
    await subagent?.complete().finally(() => {
      subagent.close();
      subagent.agent.end();
    });
  }

  async read(source: AsyncIterable<SdkMessage>, pass: (message: SdkMessage) => void): Promise<void> {
    try {
      for await (const message of source) {
        const taken = this.takeIn(message);
        this.takingIn = taken.catch(() => {});
        // Not in one statement, since taking it in may replace the list.
        const checked = await taken;
        this.held.push(checked);
        if (this.main?.holdsAnswer) continue;
        for (const each of this.held.splice(0)) if (wasAskedFor(each, this.given)) pass(each);
      }
      this.end();
    } catch (error) {
      this.refuse(error);
      this.end(error);
      throw error;
    }
  }

  private async takeIn(message: SdkMessage): Promise<SdkMessage> {
    if (message.type === "result") return this.endTurn(message);
    // A settings file can turn bare mode on too, which shows only as a request that no hook came before.
    const isRequest = message.type === "stream_event" || (message.type === "system" && message.status === "requesting");
    if (isRequest && !this.main) refuseBareMode(this.query);
    if (message.type === "system" && message.subtype === "task_started")
      this.startedBy.set(message.task_id, message.tool_use_id);
    if (message.type === "system" && message.hook_id) this.settingsHooks.see(message as HookEvent);
    if (message.type === "assistant") {
      const agent = message.parent_tool_use_id ? this.subagents.get(message.agent_id ?? "") : this.main;
      if (agent) await this.takeReply(agent, message.message, message.error);
    }
    if (message.type === "stream_event" && !message.parent_tool_use_id) await this.takeEvent(message.event);
    return message;
  }

  private async takeReply(agent: ModelCalls, reply: Reply, error?: string): Promise<void> {
    if (agent.awaitsOtherThan(reply)) await this.completeAnswer(agent);
    if (error) agent.close(namedError(error));
    // The SDK also writes messages of its own, under a model's name in angle brackets.
    else if (!reply.model?.startsWith("<")) agent.see(reply);
  }

  private async takeEvent(event: { type: string; message?: Reply; delta?: object; usage?: object }): Promise<void> {
    const main = this.agentOf({});
    if (event.message) await this.takeReply(main, { ...event.message, content: [] });
    if (event.type === "message_delta") main.finish((event.delta as Reply).stop_reason, event.usage);
    if (event.type === "message_stop") await this.completeAnswer(main);
  }

  private async completeAnswer(agent: ModelCalls): Promise<void> {
    const { rewrite } = await agent.complete().catch((error: unknown) => {
      if (agent === this.main) this.held = [];
      throw error;
    });
    if (!rewrite || agent !== this.main) return;
    this.rewrite = rewrite;
    // A text to replace may be split between deltas, so the app gets only the whole messages.
    this.held = this.held.flatMap((each): SdkMessage[] => {
      if (each.type === "assistant") return [{ ...each, message: mapReplyTexts(each.message, rewrite) }];
      return each.type === "stream_event" && each.event.type === "content_block_delta" ? [] : [each];
    });
  }

  private async endTurn(given: ResultMessage): Promise<ResultMessage> {
    const { main, refusal } = this;
    if (!main) return given;
    const run = main.agent as AgentOperation;
    await this.completeAnswer(main);
    main.close();
    this.totals = given.modelUsage;
    // The totals already have the open call of a subagent in the background.
    if (this.subagents.size === 0) this.usage.reconcile(run, this.totals);
    this.isAnswered = true;
    this.refusal = this.calls.leak = undefined;
    // A conversation goes on after a refused turn.
    if (refusal && this.prompt === undefined) return { ...given, is_error: true, result: refusal.message };
    if (refusal) throw refusal;
    run.failure = given.is_error
      ? { error: namedError(given.subtype === "success" ? "api_error" : given.subtype) }
      : undefined;
    if (given.is_error || given.result === undefined) return given;
    const result = this.rewrite?.(given.result) ?? given.result;
    run.output = given.structured_output ?? result;
    const stop = await run.gate.pass<AgentOperation>(run, (guard) => guard.agent?.output);
    if (stop) throw run.veto("Belay withheld this run's answer.", stop);
    return result === given.result ? given : { ...given, result };
  }

  private end(error?: unknown): void {
    const main = error === undefined ? this.main : this.agentOf({});
    for (const release of this.releases) release();
    this.calls.abandon();
    for (const subagent of this.subagents.values()) {
      subagent.close();
      subagent.agent.cutShort("abandoned");
    }
    main?.close(error);
    if (main && this.subagents.size > 0) this.usage.reconcile(main.agent, this.totals);
    if (error !== undefined) main?.agent.fail(error);
    else if (this.isAnswered) main?.agent.end();
    else main?.agent.cutShort("abandoned");
  }
}
