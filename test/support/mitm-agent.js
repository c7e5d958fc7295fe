/** A stand-in for the agent of mitm-ai 0.1.0, which is on no registry: the same fields, order of work and events. */
import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

const MAX_STEPS = 31;

class ToolMap {
  map = new Map();

  get(name) {
    return this.map.get(name);
  }
}

/** Passes text through guardrails, and answers with what is left of it or with the reason it was blocked. */
async function screen(guardrails, text, ...before) {
  let kept = text;
  for (const guardrail of guardrails) {
    const verdict = await guardrail.run(...before, kept);
    if (verdict.action === "block") return { blocked: `${guardrail.name}: ${verdict.reason}` };
    if (verdict.action === "modify") kept = verdict.modified;
  }
  return { kept };
}

class AgentBuilder {
  fields = {
    agentName: "agent",
    toolMap: new ToolMap(),
    handoffTargets: new Map(),
    inputGuardrails: [],
    outputGuardrails: [],
    toolGuardrails: [],
  };

  #then = (change) => (value, more) => {
    change(value, more);
    return this;
  };

  setName = this.#then((agentName) => Object.assign(this.fields, { agentName }));
  setProvider = this.#then((provider) => Object.assign(this.fields, { provider }));
  setMemory = this.#then((_, sessionId) => Object.assign(this.fields, { sessionId }));
  tool = this.#then((tool) => this.fields.toolMap.map.set(tool.name, tool));
  addHandoffTarget = this.#then((target) => this.fields.handoffTargets.set(target.name, target));
  addInputGuardrail = this.#then((guardrail) => this.fields.inputGuardrails.push(guardrail));
  addOutputGuardrail = this.#then((guardrail) => this.fields.outputGuardrails.push(guardrail));
  addToolGuardrail = this.#then((guardrail) => this.fields.toolGuardrails.push(guardrail));
  build = () => new Agent(this);
}

export class Agent extends EventEmitter {
  instructions = "Answer with one JSON step at a time.";
  messageHistory = [];

  static builder() {
    return new AgentBuilder();
  }

  constructor(builder) {
    super();
    Object.assign(this, builder.fields);
  }

  async run(query, handoffChain = []) {
    const asked = await screen(this.inputGuardrails, query);
    if (asked.blocked) return this.#fail(asked.blocked);
    this.messageHistory.push({ role: "user", content: asked.kept });
    for (let count = 0; count < MAX_STEPS; count++) {
      const { text: raw } = await this.provider.chat(this.instructions, this.messageHistory);
      this.messageHistory.push({ role: "assistant", content: raw });
      const reply = JSON.parse(raw);
      this.emit("step", { step: reply.step, content: reply.content, raw });
      switch (reply.step.toUpperCase()) {
        case "TOOL_REQUEST":
          this.messageHistory.push({ role: "developer", content: await this.#useTool(reply.tool_name, reply.input) });
          break;
        case "HANDOFF":
          this.emit("handoff", { fromAgent: this.agentName, toAgent: reply.agent, reason: reply.reason });
          return this.handoffTargets
            .get(reply.agent)
            .run(`${reply.content} ${reply.reason}`, [...handoffChain, this.agentName]);
        case "OUTPUT": {
          const { blocked } = await screen(this.outputGuardrails, reply.content);
          if (blocked) return this.#fail(blocked);
          this.emit("run:complete", { history: this.messageHistory });
          return this.messageHistory;
        }
      }
    }
    this.#fail("too many steps");
  }

  #fail(error) {
    this.emit("run:failed", { error });
    return error;
  }

  async #useTool(toolName, given) {
    const { blocked, kept: input } = await screen(this.toolGuardrails, given, toolName);
    if (blocked) return blocked;
    const tool = this.toolMap.get(toolName);
    if (!tool) return `There is no tool ${toolName}.`;
    const late = () => sleep(tool.timeoutMs).then(() => Promise.reject(new Error("timed out")));
    let error;
    for (let attemptsLeft = (tool.maxRetries ?? 0) + 1; attemptsLeft > 0; attemptsLeft--) {
      this.emit("tool:start", { toolName, input });
      try {
        const result = await Promise.race([tool.executor(input), ...(tool.timeoutMs ? [late()] : [])]);
        this.emit("tool:end", { toolName, input, result });
        return JSON.stringify({ tool_name: toolName, input, toolResult: result });
      } catch (thrown) {
        error = thrown.message;
      }
    }
    this.emit("tool:error", { toolName, input, error });
    return `${toolName} failed: ${error}`;
  }
}
