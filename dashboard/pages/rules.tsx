import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { RuleSummary, RuleTrial } from "../../collector/api-types.ts";
import { fold, foldQuery } from "../../collector/texts/fold.ts";
import { Badge, SEVERITY_TONES, SeverityBadge } from "../components/badges.tsx";
import { optionsOf, Search, SelectFilter } from "../components/filters.tsx";
import { onSubmit } from "../components/form.ts";
import { Loaded, NoMatch, PageHeader, Problem, Snippet } from "../components/page.tsx";
import { type Column, Table } from "../components/table.tsx";
import { post, request } from "../data/api.ts";
import { may } from "../data/login.ts";
import { useAction } from "../data/use-action.ts";
import { useQuery } from "../data/use-query.ts";
import { count, words } from "../format.ts";
import { useParams, withParams } from "../router.ts";

const SURFACES = ["input", "tool_call", "tool_result", "output"];

function Trial(): VNode {
  const [result, setResult] = useState<RuleTrial | undefined>(undefined);
  const { error, run } = useAction();
  return (
    <form
      class="card card-body"
      onInput={() => setResult(undefined)}
      onSubmit={onSubmit(({ text, surface, tool }) =>
        run(async () =>
          setResult(await post("/api/rules/try", { text, surface: surface || undefined, tool: tool || undefined })),
        ),
      )}
    >
      <div class="form-row">
        <label class="field grow">
          Try the rules on a text
          <textarea
            name="text"
            rows={1}
            required
            placeholder="Paste a prompt, a command or a tool's result. It is not stored."
          />
        </label>
        <label class="field">
          As
          <select name="surface">
            <option value="">anything</option>
            {SURFACES.map((surface) => (
              <option key={surface} value={surface}>
                {words(surface)}
              </option>
            ))}
          </select>
        </label>
        <label class="field">
          Tool's name
          <input name="tool" placeholder="Optional" size={14} autocomplete="off" />
        </label>
        <button type="submit" class="button">
          Check
        </button>
      </div>
      <Problem message={error} />
      {result && (
        <output class="badges">
          {result.findings.length + result.switched_off.length === 0 && (
            <Badge tone="good" icon="check">
              No rule matches
            </Badge>
          )}
          {[...result.findings, ...result.switched_off].map((match) => (
            <Badge key={match.rule} tone={SEVERITY_TONES[match.severity]} icon="findings">
              {match.rule} ({match.severity}) in {match.surfaces.map(words).join(", ")}
              {result.switched_off.includes(match) && ", off at the collector"}
            </Badge>
          ))}
        </output>
      )}
    </form>
  );
}

function StillRaised({ name, origin }: Pick<RuleSummary, "name" | "origin">): VNode {
  return (
    <div class="stack tight wrapped">
      <p>
        Agents still raise it. To stop that, {origin === "policy" ? "take the rule out of" : "add this line to"} their{" "}
        <code>belay.yaml</code>.
      </p>
      {origin === "built-in" && <Snippet text={`builtin_rules: { ${name}: off }`} />}
    </div>
  );
}

export function RulesPage(): VNode {
  const { q = "", category } = useParams();
  const query = useQuery<{ rules: RuleSummary[] }>("/api/rules", "rules", "findings");
  const { error, run } = useAction("rules");
  const toggle = ({ name, enabled }: RuleSummary): Promise<void> =>
    run(() => request(`/api/rules/${encodeURIComponent(name)}`, { method: "PATCH", body: { enabled: !enabled } }));
  const columns: Column<RuleSummary>[] = [
    {
      title: "On",
      cell: (rule) => (
        <button
          type="button"
          class="switch"
          role="switch"
          aria-label={rule.name}
          disabled={!may("admin")}
          aria-checked={rule.enabled}
          onClick={() => toggle(rule)}
        />
      ),
    },
    {
      title: "Rule",
      kind: "main",
      sort: "name",
      value: ({ name }) => name,
      cell: ({ name, description, origin, enabled }) => (
        <>
          <b>{name}</b> {origin === "policy" && <Badge tone="info">policy</Badge>}
          <small title={description}>{description}</small>
          {!enabled && <StillRaised name={name} origin={origin} />}
        </>
      ),
    },
    {
      title: "Category",
      kind: "minor",
      sort: "category",
      value: (rule) => rule.category,
      cell: (rule) => words(rule.category),
    },
    {
      title: "Checks",
      kind: "minor",
      cell: ({ surfaces }) => (
        <span class="muted">{surfaces.length === SURFACES.length ? "everything" : surfaces.map(words).join(", ")}</span>
      ),
    },
    {
      title: "Severity",
      sort: "severity",
      value: ({ severity }) => -Object.keys(SEVERITY_TONES).indexOf(severity),
      cell: ({ severity }) => <SeverityBadge severity={severity} />,
    },
    {
      title: "Findings",
      kind: "number",
      sort: "findings",
      value: ({ findings }) => findings,
      cell: ({ name, findings }) =>
        findings > 0 ? (
          <a href={withParams("/findings", { rule: name, status: "all" })}>{count(findings)}</a>
        ) : (
          <span class="muted">0</span>
        ),
    },
  ];
  const matches = (rule: RuleSummary): boolean =>
    (!category || rule.category === category) && fold(`${rule.name} ${rule.description}`).includes(foldQuery(q));
  return (
    <>
      <PageHeader title="Rules">
        <Search label="Find a rule" />
        <SelectFilter
          param="category"
          label="Category"
          options={optionsOf(query.data?.rules.map((rule) => rule.category) ?? [])}
        />
      </PageHeader>
      <p class="muted">
        The collector runs these on the content that it receives. A switch here does not change an agent's guards, which
        follow its own <code>belay.yaml</code>.
      </p>
      <Trial />
      <Problem message={error} />
      <Loaded query={query}>
        {({ rules }) =>
          rules.some(matches) ? (
            <div class="card">
              <Table columns={columns} rows={rules.filter(matches)} keyOf={({ id }) => id} />
            </div>
          ) : (
            <NoMatch what="rules" clear="/rules" />
          )
        }
      </Loaded>
    </>
  );
}
