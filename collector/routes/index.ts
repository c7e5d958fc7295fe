import { approvalRoutes } from "../approvals/routes.ts";
import type { Routes } from "../services.ts";
import { keyRoutes } from "./keys.ts";
import { liveRoutes } from "./live.ts";
import { loginRoutes } from "./login.ts";
import { otlpRoutes } from "./otlp.ts";
import { traceRoutes } from "./traces.ts";

export const ROUTES: readonly Routes[] = [otlpRoutes, traceRoutes, loginRoutes, keyRoutes, liveRoutes, approvalRoutes];
