import { z } from "zod";
import { lowerAscii } from "../access/oidc/provider.ts";
import { ROLES } from "../access/roles.ts";
import { CreatedOperator, Operator } from "../access/types.ts";
import { plainText } from "../http.ts";
import type { Routes } from "../route.ts";

const operatorRequest = z.strictObject({
  name: z
    .string()
    .trim()
    .min(1)
    .max(100)
    // Joiners are part of the spelling of many Persian and Indic names.
    .refine((name) => !/(?![\u200c\u200d])[\p{Cc}\p{Cf}]/u.test(name), "must not hold control characters")
    .regex(/[\p{L}\p{N}]/u, "must hold a letter or a digit"),
  role: z.enum(ROLES),
  email: z
    .string()
    .trim()
    .overwrite(lowerAscii)
    .max(254)
    .check(z.email({ pattern: z.regexes.unicodeEmail }))
    .pipe(plainText)
    .optional(),
  subject: plainText.trim().min(1).max(255).optional(),
});

export const operatorRoutes: Routes = (route, { operators }) => {
  route(
    "GET /api/operators",
    { access: "admin", summary: "List the named operators", answer: z.object({ operators: z.array(Operator) }) },
    async () => ({ operators: await operators.list() }),
  );
  route(
    "POST /api/operators",
    {
      access: "admin",
      summary: "Add an operator, and make their token",
      logs: "operator.create",
      body: operatorRequest,
      answer: CreatedOperator,
      status: 201,
    },
    ({ body, log }) => operators.create(body, log),
  );
  route(
    "DELETE /api/operators/:id",
    { access: "admin", summary: "Revoke an operator, named by id or name", logs: "operator.revoke", answer: Operator },
    ({ params, log }) => operators.revoke(params.id, log),
  );
};
