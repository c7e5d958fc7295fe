import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { CreatedKey } from "../../collector/api-types.ts";
import type { CommandNeeds } from "../../collector/dashboard-paths.ts";
import { post } from "../data/api.ts";
import { login, may } from "../data/login.ts";
import { useAction } from "../data/use-action.ts";
import { useQuery } from "../data/use-query.ts";
import { Empty, Problem, Snippet } from "./page.tsx";

const commandLine = (command: string, ...settings: (string | undefined)[]): string =>
  [`BELAY_COLLECTOR_URL=${location.origin}`, ...settings, `npx belay ${command}`].filter(Boolean).join(" ");

const useNeeds = (): CommandNeeds | undefined => useQuery<CommandNeeds>("/api/dashboard/commands").data;

function TokenNote({ token }: Partial<CommandNeeds>): VNode | null {
  const isNamed = login.value?.operator?.id !== "operator";
  if (!token && !isNamed) return null;
  return (
    <p>
      In a new terminal, first run <code>export {isNamed ? "BELAY_OPERATOR_TOKEN" : "BELAY_ADMIN_TOKEN"}=</code> with
      your token.
    </p>
  );
}

/** A `belay` command that reads or manages this collector. */
export function OperatorCommand({ command }: { command: string }): VNode {
  return (
    <>
      <Snippet text={commandLine(command)} />
      <TokenNote token={useNeeds()?.token} />
    </>
  );
}

/** Commands that send runs to this collector, each after the sentence that explains it. */
export function AgentCommands({
  of: commands,
  setting,
}: {
  of: Record<string, string>;
  setting?: string;
}): VNode | null {
  const needs = useNeeds();
  const [key, setKey] = useState<string | undefined>(undefined);
  const { error, run } = useAction("keys");
  const create = async (): Promise<void> => setKey((await post<CreatedKey>("/api/keys", { name: "first-run" })).key);
  if (!needs) return null;
  if (needs.key && !may("admin")) return <p>An agent needs an ingest key to send runs here. Ask an admin for one.</p>;
  if (needs.key && !key) {
    return (
      <>
        <p>This collector takes runs only from agents that have an ingest key.</p>
        <button type="button" class="button primary" onClick={() => run(create)}>
          Create a key and show the command
        </button>
        <Problem message={error} />
      </>
    );
  }
  return (
    <>
      {Object.entries(commands).flatMap(([sentence, command]) => [
        <p key={sentence}>{sentence}</p>,
        <Snippet key={command} text={commandLine(command, key && `BELAY_INGEST_KEY=${key}`, setting)} />,
      ])}
      <TokenNote token={needs.token} />
    </>
  );
}

export const RUN_AGENT = "run -- node agent.js";

export function NoRunsYet(): VNode {
  return (
    <Empty icon="traces" title="No runs yet">
      <AgentCommands
        of={{
          "Watch a policy stop a tricked agent. It needs no model's API key.": "demo",
          "Or run your own agent, unchanged. Its traces appear here as they arrive.": RUN_AGENT,
        }}
      />
    </Empty>
  );
}

/** Senders name their own versions, and a name must not run in the terminal that it is pasted into. */
export function shellWord(text: string): string {
  return /^[\w=,.+-]+$/.test(text) ? text : `'${text.replace(/\p{Cc}/gu, "").replaceAll("'", `'"'"'`)}'`;
}
