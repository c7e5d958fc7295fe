import { z } from "zod";
import { approvalRoutes, askingRoutes } from "../approvals/routes.ts";
import { decisionRoutes } from "../decisions/routes.ts";
import { erasureRoutes } from "../erasure/routes.ts";
import { openApiOf } from "../openapi.ts";
import type { Address, Declaration, Route, Routes } from "../route.ts";
import type { Services } from "../services.ts";
import { stopRoutes } from "../stops/routes.ts";
import { auditRoutes } from "./audit.ts";
import { dashboardRoutes } from "./dashboard.ts";
import { diffRoutes } from "./diff.ts";
import { findingRoutes } from "./findings.ts";
import { healthRoute } from "./health.ts";
import { keyRoutes } from "./keys.ts";
import { liveRoutes } from "./live.ts";
import { loginRoutes } from "./login.ts";
import { mimoriRoutes } from "./mimori.ts";
import { oidcRoutes } from "./oidc.ts";
import { operatorRoutes } from "./operators.ts";
import { otlpRoutes } from "./otlp.ts";
import { quotaRoutes } from "./quotas.ts";
import { traceRoutes } from "./traces.ts";

const openApiRoute: Routes = (route) =>
  route("GET /api/openapi.json", { access: "viewer", summary: "Get this document", answer: z.looseObject({}) }, () =>
    openApiOf(declarations()),
  );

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
  openApiRoute,
  dashboardRoutes,
];

/** Needs no running collector. Only a handler uses a service, so a stand-in that has every member will do. */
export function declarations(): Map<Address, Declaration> {
  const standIn: object = new Proxy(() => {}, { get: () => standIn });
  const declared = new Map<Address, Declaration>();
  const route: Route = (address, declaration) => void declared.set(address, declaration);
  for (const routes of [healthRoute, ...ROUTES]) routes(route, standIn as Services);
  return declared;
}
