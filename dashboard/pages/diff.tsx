import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { OperatorCommand, shellWord } from "../components/command.tsx";
import { AgentFilter } from "../components/filters.tsx";
import { onSubmit } from "../components/form.ts";
import { Empty, PageHeader } from "../components/page.tsx";
import { useQuery } from "../data/use-query.ts";
import { navigate, type Params, useParams, withParams } from "../router.ts";
import { Result } from "./diff-result.tsx";

const KINDS = { version: "Versions", agent: "Agents", session: "Recent sessions" };
const PERIODS = {
  "since=1d": "The last 24 hours",
  "since=2d,until=1d": "The 24 hours before",
  "since=7d": "The last 7 days",
  "since=14d,until=7d": "The 7 days before",
};

const valuesOf = (selectors: readonly string[], key: string): string[] =>
  selectors.filter((selector) => selector.startsWith(`${key}=`)).map((selector) => selector.slice(key.length + 1));

interface SideProps {
  name: "baseline" | "candidate";
  label: string;
  example: string;
  selectors: readonly string[];
}

function SideField({ name, label, example, selectors }: SideProps): VNode {
  const field = useRef<HTMLInputElement>(null);
  function pick(list: HTMLSelectElement): void {
    if (field.current) field.current.value = list.value;
    list.value = "";
  }
  return (
    <div class="form-row grow joined">
      <label class="field grow">
        {label}
        <input
          ref={field}
          name={name}
          required
          autocomplete="off"
          defaultValue={useParams()[name]}
          placeholder={example}
        />
      </label>
      <select
        aria-label={`Choose the runs ${name === "baseline" ? "to compare with" : "to check"}`}
        onChange={({ currentTarget }) => pick(currentTarget)}
      >
        <option value="">Choose</option>
        {Object.entries(KINDS).map(([key, title]) => (
          <optgroup key={key} label={title}>
            {valuesOf(selectors, key).map((value) => (
              <option key={value} value={`${key}=${value}`}>
                {value}
              </option>
            ))}
          </optgroup>
        ))}
        <optgroup label="Periods">
          {Object.entries(PERIODS).map(([selector, text]) => (
            <option key={selector} value={selector}>
              {text}
            </option>
          ))}
        </optgroup>
      </select>
    </div>
  );
}

function Introduction({ selectors }: { selectors: readonly string[] }): VNode {
  const [newest, previous] = valuesOf(selectors, "version");
  const [baseline, candidate] = previous
    ? [`version=${previous}`, `version=${newest}`]
    : ["since=2d,until=1d", "since=1d"];
  return (
    <Empty icon="diff" title="Compare two sets of runs">
      <p>
        See which tools, arguments, findings and costs changed. Choose each side, or name it by session, trace, run,
        agent, user, tenant, service, version, tool, model, since or until.
      </p>
      {previous && (
        <a class="button primary" href={withParams("/diff", { baseline, candidate })}>
          Check {newest} against {previous}
        </a>
      )}
      <p>The same check can fail a build.</p>
      <OperatorCommand command={`diff ${shellWord(baseline)} ${shellWord(candidate)} --fail-on high_risk`} />
    </Empty>
  );
}

export function DiffPage(): VNode {
  const { baseline, candidate, agent, limit } = useParams();
  const selectors = useQuery<{ selectors: string[] }>("/api/diff/choices").data?.selectors ?? [];
  const sides = withParams("/api/diff", { baseline, candidate, agent });
  const [attempt, setAttempt] = useState(0);
  function compare(fields: Params): void {
    setAttempt(attempt + 1);
    navigate(withParams("/diff", { ...fields, agent }));
  }
  return (
    <>
      <PageHeader title="Diff">
        <AgentFilter />
      </PageHeader>
      <form key={`${baseline} ${candidate}`} class="card card-body" onSubmit={onSubmit(compare)}>
        <div class="form-row">
          <SideField name="baseline" label="Baseline" example="version=1.4.0" selectors={selectors} />
          <SideField name="candidate" label="Candidate" example="agent=billing,since=2h" selectors={selectors} />
          <button type="submit" class="button primary">
            Compare
          </button>
        </div>
      </form>
      {baseline && candidate ? (
        <Result key={`${attempt} ${sides}`} path={sides} limit={limit} />
      ) : (
        <Introduction selectors={selectors} />
      )}
    </>
  );
}
