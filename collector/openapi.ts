/** The OpenAPI document, made from the routes' declarations. */
import { z } from "zod";
import { VERSION } from "../core/version.ts";
import * as people from "./access/types.ts";
import * as api from "./api-types.ts";
import * as approvals from "./approvals/types.ts";
import type { Access, Address, Declaration } from "./route.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const DESCRIPTION = `Times are epoch milliseconds. An empty query parameter counts as left out. \
A list answers with \`next\`, which is the \`cursor\` of the following page, or null on the last one.`;

const WHO: Record<Access, string> = {
  open: "Open to anyone.",
  agent: "Needs an ingest key, except on loopback.",
  viewer: "Needs the role viewer, approver or admin.",
  approver: "Needs the role approver or admin.",
  admin: "Needs the role admin.",
};

const SECURITY_SCHEMES = {
  operator: { type: "http", scheme: "bearer", description: "An operator's token. A login cookie works in its place" },
  ingestKey: { type: "http", scheme: "bearer", description: "An agent's key, from `belay keys create`" },
};

// A schema that these files export is a component, under the name of its type.
for (const [id, schema] of Object.entries<z.ZodType>({ ...api, ...people, ...approvals })) {
  z.globalRegistry.add(schema, { ...schema.meta(), id });
}

/** Converts zod schemas, and collects those that have an id as components. */
class Schemas {
  readonly named: Record<string, unknown> = {};

  of(schema: z.ZodType): JsonSchema {
    // In a wrapper, a schema with an id becomes a reference too. As input, an object leaves room for new fields.
    const converted = z.toJSONSchema(z.object({ schema }), { io: "input", unrepresentable: "any" });
    const { properties, $defs } = JSON.parse(JSON.stringify(converted).replaceAll("#/$defs/", "#/components/schemas/"));
    Object.assign(this.named, $defs);
    return properties.schema;
  }

  content(types: Record<string, z.ZodType>): object {
    return Object.fromEntries(Object.entries(types).map(([type, schema]) => [type, { schema: this.of(schema) }]));
  }
}

const asJson = (schema: z.ZodType): Record<string, z.ZodType> => ({ "application/json": schema });

function parametersOf(path: string, { params, query }: Declaration, schemas: Schemas): object[] {
  const [inPath, inQuery] = [params && schemas.of(params), query && schemas.of(query)];
  return [
    ...[...path.matchAll(/:(\w+)/g)].map(([, name = ""]) => ({
      name,
      in: "path",
      required: true,
      schema: inPath?.properties?.[name] ?? { type: "string" },
    })),
    ...Object.entries(inQuery?.properties ?? {}).map(([name, property]) => {
      const { description, ...schema } = property as JsonSchema;
      return { name, in: "query", description, required: inQuery?.required?.includes(name), schema };
    }),
  ];
}

function operationOf(method: string, path: string, declaration: Declaration, schemas: Schemas): object {
  const { access, summary, logs, body, rawBody = body && asJson(body), answer, status = 200 } = declaration;
  const content = typeof answer === "string" ? { [answer]: {} } : answer && schemas.content(asJson(answer));
  const refusal = { description: "A refusal, which names its cause", content: schemas.content(asJson(api.ApiError)) };
  return {
    operationId: [method, ...(path.replaceAll(":", "by/").match(/\w+/g) ?? [])].join("_"),
    summary,
    description: logs ? `${WHO[access]} Writes \`${logs}\` to the audit log.` : WHO[access],
    tags: [path.match(/\w+/g)?.find((word) => word !== "api")],
    security: access === "open" ? [] : [{ [access === "agent" ? "ingestKey" : "operator"]: [] }],
    "x-access": access,
    parameters: parametersOf(path, declaration, schemas),
    requestBody: rawBody && { required: !body?.safeParse({}).success, content: schemas.content(rawBody) },
    responses: { [status]: { description: status === 303 ? "A redirect" : "Success", content }, default: refusal },
  };
}

export function openApiOf(declared: ReadonlyMap<Address, Declaration>): Record<string, unknown> {
  const schemas = new Schemas();
  const paths: Record<string, object> = {};
  for (const [address, declaration] of declared) {
    if (declaration.isPage) continue;
    const [verb, path] = address.split(" ") as [string, string];
    const [method, template] = [verb.toLowerCase(), path.replace(/:(\w+)/g, "{$1}")];
    paths[template] = { ...paths[template], [method]: operationOf(method, path, declaration, schemas) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Belay collector", version: VERSION, description: DESCRIPTION },
    servers: [{ url: "{collector}", variables: { collector: { default: "http://127.0.0.1:4318" } } }],
    paths,
    components: { securitySchemes: SECURITY_SCHEMES, schemas: schemas.named },
  };
}
