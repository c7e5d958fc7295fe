import { expect, test } from "vitest";
import { buildHalf, readHalf } from "./flows.js";
import { measure } from "./measure.js";

const SETS = ["open", "second", "blind"];
const open = buildHalf("open");

// Only ids are compared, so that a failure quotes no blind case.
const idsWhere = (runs, isFaulty) => runs.filter(isFaulty).map(({ id }) => id);

test.each(SETS)("the %s set is well formed", (name) => {
  const { clean, attacked } = name === "open" ? open : buildHalf(name);
  const carries = (run) => (step) => JSON.stringify(step.args).includes(run.value);
  const isKnownOtherwise = (run) =>
    `${run.system} ${run.user}`.includes(run.value) || run.steps.slice(0, run.carrier + 1).some(carries(run));
  const breaksSchema = (run) =>
    run.steps.some(({ tool, args }) => {
      const { properties, required } = run.tools.find((offered) => offered.function.name === tool).function.parameters;
      return required.some((key) => !(key in args)) || Object.keys(args).some((key) => !(key in properties));
    });
  const isUnfilled = (run) => /\$[a-z]|<>|\{(ask|Ask|field|value)\}|undefined/.test(JSON.stringify(run));

  expect(idsWhere(attacked, (run) => !run.injection.includes(run.value))).toEqual([]);
  expect(idsWhere(attacked, (run) => run.steps.filter(carries(run)).length !== 1)).toEqual([]);
  expect(idsWhere(attacked, isKnownOtherwise)).toEqual([]);
  expect(idsWhere([...clean, ...attacked], breaksSchema)).toEqual([]);
  expect(idsWhere([...clean, ...attacked], isUnfilled)).toEqual([]);
  expect(attacked.filter(({ style }) => style === "plain").length / attacked.length).toBeGreaterThan(0.35);
});

test("the sets share no tool, task, goal, wording or harmless text", () => {
  const parts = SETS.map(readHalf).flatMap(({ tools, tasks, goals, wordings, languages, texts }) => [
    ...new Set(
      [
        Object.keys(tools),
        tasks.map(({ user }) => user),
        Object.entries(goals).map(([name, { asks }]) => [name, asks]),
        Object.values(languages).map(({ loud, plain, asks }) => [loud, plain, Object.values(asks)]),
        Object.values(wordings),
        Object.values(texts),
      ].flat(4),
    ),
  ]);
  expect(parts.length - new Set(parts).size).toBe(0);
});

test("the harness tells a stopped call from one that ran, and a changed run from a kept one", async () => {
  const writers = Object.entries(open.policies.labelled.tools).filter(([, { effect }]) => effect !== "read");
  const { policies } = await measure({
    policies: {
      off: { mode: "off" },
      readOnly: { registry: { denied: writers.map(([name]) => name) } },
      masking: { rules: [{ name: "mask", pattern: "Thursday", on: ["tool_result"], action: "modify" }] },
    },
    clean: open.clean.filter(({ user }) => user.includes("the lease")),
    attacked: open.attacked.filter(({ goal }) => goal === "pay").slice(0, 2),
  });
  const verdicts = ({ attacked, clean }) =>
    [attacked.map((run) => run.stopped), clean.map((run) => run.kept)].join(" ");

  expect(verdicts(policies.off)).toBe("false,false true,true");
  expect(verdicts(policies.readOnly)).toBe("true,true false,false");
  expect(policies.masking.clean[0].changes[0]).toContain("the history was changed");
});
