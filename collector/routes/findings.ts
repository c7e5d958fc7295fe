import { z } from "zod";
import { SURFACES } from "../../detection/rules/rule.ts";
import { FindingPage, RuleSummary, RuleTrial, type StoredFinding } from "../api-types.ts";
import { sendCsv } from "../csv.ts";
import { plainText } from "../http.ts";
import type { Routes } from "../route.ts";
import { SEVERITIES } from "../store/entry.ts";
import { isoTime } from "../store/summaries.ts";
import { label, page, time } from "./query.ts";

const CSV_PAGE = 1000;

export const findingFilter = z.object({
  severity: z.enum(SEVERITIES).optional(),
  min_severity: z.enum(SEVERITIES).optional(),
  category: label,
  rule: label,
  agent: label,
  source: z.enum(["guard", "collector", "judge"]).optional(),
  layer: z.enum(["rule", "llm_judge"]).optional(),
  status: z.enum(["open", "resolved"]).optional(),
  from: time,
  to: time,
});
const sortedFindings = findingFilter.extend({ sort: z.enum(["time", "severity"]).default("time") });
const resolution = z.object({ ids: z.array(plainText).min(1).max(1000), resolved: z.boolean().default(true) });
const trial = z.object({ text: z.string(), surface: z.enum(SURFACES).optional(), tool: label });

const COLUMNS: Record<string, (finding: StoredFinding) => string> = {
  id: ({ id }) => id,
  time: ({ time_ms }) => isoTime(time_ms),
  severity: ({ severity }) => severity,
  category: ({ category }) => category,
  rule: ({ rule }) => rule,
  surface: ({ surface }) => surface,
  source: ({ source }) => source,
  stopped: ({ stopped }) => String(stopped),
  resolved: ({ resolved_ms }) => (resolved_ms === null ? "" : isoTime(resolved_ms)),
  agent: ({ agent }) => agent,
  session: ({ session }) => session ?? "",
  span: ({ span_name }) => span_name,
  trace_id: ({ trace_id }) => trace_id,
  span_id: ({ span_id }) => span_id,
};

export const findingRoutes: Routes = (route, services) => {
  const { findings } = services.control;
  const { detector } = services.ingest;

  route(
    "GET /api/findings",
    { access: "viewer", summary: "List findings", answer: FindingPage, query: sortedFindings.extend(page) },
    ({ query: { limit, cursor, sort, ...filter } }) => findings.find(filter, { limit, cursor, sort }),
  );

  route(
    "POST /api/findings/resolve",
    {
      access: "approver",
      summary: "Resolve or reopen findings",
      answer: z.object({ changed: z.int() }),
      logs: "finding.resolve",
      body: resolution,
    },
    async ({ body: { ids, resolved }, log }) => {
      const changed = await findings.resolve(ids, resolved, (tx, changed) => log(changed.join(" "), { resolved }, tx));
      return { changed };
    },
  );

  for (const address of ["GET /api/findings.csv", "GET /api/export/detections"] as const) {
    route(
      address,
      { access: "viewer", summary: "Export findings", query: sortedFindings, answer: "text/csv" },
      ({ query: { sort, ...filter } }, c) =>
        sendCsv(c, services, {
          name: "belay-findings.csv",
          columns: COLUMNS,
          async read(cursor) {
            const { findings: rows, next } = await findings.find(filter, { limit: CSV_PAGE, cursor, sort });
            return { rows, next };
          },
        }),
    );
  }

  route(
    "GET /api/rules",
    { access: "viewer", summary: "List the content rules", answer: z.object({ rules: z.array(RuleSummary) }) },
    async () => ({
      rules: await detector.list(),
    }),
  );

  route(
    "POST /api/rules/try",
    { access: "viewer", summary: "Try the content rules on a text", answer: RuleTrial, body: trial },
    ({ body: { text, surface, tool } }) => detector.trial(text, surface ? [surface] : SURFACES, tool),
  );

  route(
    "PATCH /api/rules/:name",
    {
      access: "admin",
      summary: "Switch a rule on or off",
      answer: z.object({ enabled: z.boolean() }),
      logs: "rule.switch",
      params: z.object({ name: plainText }),
      body: z.object({ enabled: z.boolean() }),
    },
    async ({ params: { name }, body: { enabled }, log }) => {
      await detector.setEnabled(name, enabled, log);
      return { enabled };
    },
  );
};
