import { z } from "zod";
import { readLog } from "../access/audit-log.ts";
import { type AuditEntry, AuditPage } from "../access/types.ts";
import { sendCsv } from "../csv.ts";
import type { Routes } from "../route.ts";
import { label, page, time } from "./query.ts";

const CSV_PAGE = 1000;

const auditFilter = z.strictObject({
  q: label.describe("Words that an entry must all hold"),
  kind: z
    .string()
    .regex(/^[a-z]+$/, "must be a word such as key")
    .optional()
    .describe("An action's first word"),
  from: time,
  to: time,
});
const auditQuery = auditFilter.extend({ limit: page.limit, cursor: z.coerce.number().int().optional() });

const columns: Record<string, (entry: AuditEntry) => string> = {
  id: ({ id }) => String(id),
  time: ({ time_ms }) => new Date(time_ms).toISOString(),
  operator: ({ operator }) => operator,
  operator_id: ({ operator_id }) => operator_id,
  role: ({ role }) => role,
  action: ({ action }) => action,
  target: ({ target }) => target,
  details: ({ details }) => JSON.stringify(details),
};

export const auditRoutes: Routes = (route, services) => {
  route(
    "GET /api/audit",
    { access: "admin", summary: "List who decided, erased or changed what", query: auditQuery, answer: AuditPage },
    ({ query: { limit, cursor, ...filter } }) => readLog(services.db, filter, limit, cursor),
  );
  route(
    "GET /api/audit.csv",
    { access: "admin", summary: "Export the audit log", query: auditFilter, answer: "text/csv" },
    ({ query }, c) =>
      sendCsv(c, services, {
        name: "belay-audit-log.csv",
        columns,
        async read(cursor) {
          const { entries, next } = await readLog(services.db, query, CSV_PAGE, cursor ? Number(cursor) : undefined);
          return { rows: entries, next };
        },
      }),
  );
};
