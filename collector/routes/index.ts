import { approvalRoutes, askingRoutes } from "../approvals/routes.ts";
import { decisionRoutes } from "../decisions/routes.ts";
import { erasureRoutes } from "../erasure/routes.ts";
import type { Routes } from "../route.ts";
import { stopRoutes } from "../stops/routes.ts";
import { auditRoutes } from "./audit.ts";
import { dashboardRoutes } from "./dashboard.ts";
import { diffRoutes } from "./diff.ts";
import { findingRoutes } from "./findings.ts";
import { keyRoutes } from "./keys.ts";
import { liveRoutes } from "./live.ts";
import { loginRoutes } from "./login.ts";
import { mimoriRoutes } from "./mimori.ts";
import { oidcRoutes } from "./oidc.ts";
import { operatorRoutes } from "./operators.ts";
import { otlpRoutes } from "./otlp.ts";
import { quotaRoutes } from "./quotas.ts";
import { traceRoutes } from "./traces.ts";

export const ROUTES: readonly Routes[] = [
  decisionRoutes,
  otlpRoutes,
  traceRoutes,
  findingRoutes,
  mimoriRoutes,
  diffRoutes,
  quotaRoutes,
  loginRoutes,
  oidcRoutes,
  operatorRoutes,
  auditRoutes,
  keyRoutes,
  liveRoutes,
  askingRoutes,
  approvalRoutes,
  stopRoutes,
  erasureRoutes,
  dashboardRoutes,
];
