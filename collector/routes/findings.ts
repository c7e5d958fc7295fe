import { stream } from "hono/streaming";
import { z } from "zod";
import { SURFACES } from "../../detection/rules/rule.ts";
import type { RuleTrial, StoredFinding } from "../api-types.ts";
import { jsonOf, plainText, queryOf } from "../http.ts";
import type { Routes } from "../services.ts";
import { SEVERITIES } from "../store/entry.ts";
import { isoTime } from "../store/summaries.ts";
import { label, page, time } from "./query.ts";

const CSV_PAGE = 1000;

export const findingFilter = z.object({
  severity: z.enum(SEVERITIES).optional(),
  category: label,
  rule: label,
  agent: label,
  source: z.enum(["guard", "collector", "judge"]).optional(),
  status: z.enum(["open", "resolved"]).optional(),
  from: time,
  to: time,
});
const findingQuery = findingFilter.extend(page);
const resolution = z.object({ ids: z.array(plainText).min(1).max(1000), resolved: z.boolean().default(true) });
const trial = z.object({ text: z.string(), surface: z.enum(SURFACES).default("input") });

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

/** A spreadsheet runs a cell that starts like a formula, in quotes too, unless an apostrophe comes first. */
function csvLine(cells: string[]): string {
  const quote = (cell: string): string =>
    `"${cell.replace(/^(?=[\t\r\n]|\s*[=+\-@＝＋－＠])/, "'").replaceAll('"', '""')}"`;
  return `${cells.map(quote).join(",")}\r\n`;
}

export const findingRoutes: Routes = (app, { control, ingest: { detector } }, { operator }) => {
  app.get("/api/findings", operator, async (c) => {
    const { limit, cursor, ...filter } = queryOf(c, findingQuery);
    return c.json(await control.findings.find(filter, { limit, cursor }));
  });

  app.post("/api/findings/resolve", operator, async (c) => {
    const { ids, resolved } = await jsonOf(c, resolution);
    return c.json({ changed: await control.findings.resolve(ids, resolved) });
  });

  app.on("GET", ["/api/findings.csv", "/api/export/detections"], operator, async (c) => {
    const filter = queryOf(c, findingFilter);
    let { findings, next } = await control.findings.find(filter, { limit: CSV_PAGE });
    c.header("content-type", "text/csv; charset=utf-8");
    c.header("content-disposition", 'attachment; filename="belay-findings.csv"');
    const write = async (file: { write(text: string): Promise<unknown>; aborted: boolean }): Promise<void> => {
      // The mark tells a spreadsheet that the file is UTF-8.
      await file.write(`\ufeff${csvLine(Object.keys(COLUMNS))}`);
      for (;;) {
        const lines = findings.map((finding) => csvLine(Object.values(COLUMNS).map((cell) => cell(finding))));
        await file.write(lines.join(""));
        if (next === null || file.aborted) return;
        ({ findings, next } = await control.findings.find(filter, { limit: CSV_PAGE, cursor: next }));
      }
    };
    // A download that breaks off must not look complete.
    return stream(c, write, async () => void c.env.outgoing.destroy());
  });

  app.get("/api/rules", operator, async (c) => c.json({ rules: await detector.list() }));

  app.post("/api/rules/try", operator, async (c) => {
    const { text, surface } = await jsonOf(c, trial);
    await detector.refresh();
    return c.json({ findings: detector.findingsIn({ value: text, surface }) } satisfies RuleTrial);
  });

  app.patch("/api/rules/:name", operator, async (c) => {
    const { enabled } = await jsonOf(c, z.object({ enabled: z.boolean() }));
    await detector.setEnabled(c.req.param("name"), enabled);
    return c.json({ enabled });
  });
};
