// Writes the manual's tables of policy keys and routes from their schemas: `npm run docs`. test/docs/ holds them to it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "..");
/** Its keys are the names of rules, which their own page lists. */
const NOT_EXPANDED = "builtin_rules";

const formsOf = (schema) => [schema, ...(schema.anyOf ?? []).flatMap(formsOf)];

/** The keys under a key, whether it holds one mapping, a list of them, or one for each name. */
function keysOf(schema) {
  for (const form of formsOf(schema)) {
    if (form.properties) return { suffix: "", keys: Object.entries(form.properties) };
    const inner = form.items ?? form.additionalProperties;
    const keys = typeof inner === "object" ? keysOf(inner).keys : [];
    if (keys.length > 0) return { suffix: form.items ? "[]" : ".NAME", keys };
  }
  return { suffix: "", keys: [] };
}

function row(path, schema) {
  if (!schema.description) throw new Error(`The policy's key ${path} has no description.`);
  const words = formsOf(schema).flatMap((form) => form.enum ?? form.items?.enum ?? []);
  const choices = [...new Set(words)].filter((word) => typeof word === "string").map((word) => `\`${word}\``);
  const listed = choices.length > 0 && keysOf(schema).keys.length === 0 ? `${choices.join(", ")}. ` : "";
  return `| \`${path}\` | ${listed}${schema.description} |`;
}

const table = (rows) => ["| Key | Meaning |", "|---|---|", ...rows].join("\n");

function policyKeysPage(policy) {
  const storeKeys = keysOf(policy.properties.sessions).keys;
  const shown = new Set();

  /** Keys that an earlier section has with the same meaning are only named. */
  function rowsUnder(prefix, keys) {
    const takesStore = storeKeys.every(([name]) => keys.some(([other]) => other === name));
    const own = takesStore ? keys.filter(([name]) => !storeKeys.some(([other]) => other === name)) : keys;
    const repeated = own.filter(([name, { description }]) => shown.has(name + description));
    const rows = own
      .filter((key) => !repeated.includes(key))
      .flatMap(([name, schema]) => {
        shown.add(name + schema.description);
        const { suffix, keys: inner } = name === NOT_EXPANDED ? { keys: [] } : keysOf(schema);
        return [row(prefix + name, schema), ...rowsUnder(`${prefix}${name}${suffix}.`, inner)];
      });
    const names = repeated.map(([name]) => `\`${prefix}${name}\``).join(", ");
    return names ? [...rows, `| ${names} | As above. |`] : rows;
  }

  const { tools, ...sections } = policy.properties;
  const withStores = Object.keys(sections).filter((name) => keysOf(sections[name]).keys.some(([key]) => key === "dsn"));
  return `# Policy keys

<!-- Made by npm run docs, from the policy's schema. -->

[The policy](policy.md) explains these, with examples.

## Under a tool

${table(rowsUnder("", keysOf(tools).keys))}

## At the top

${table(rowsUnder("", Object.entries(sections)))}

## Store keys

These go under ${withStores.map((name) => `\`${name}\``).join(", ")}.

${table(storeKeys.map(([name, schema]) => row(name, schema)))}
`;
}

const ACCESS = {
  open: "Open to all",
  agent: "With an ingest key",
  viewer: "For a viewer",
  approver: "For an approver",
  admin: "For an admin",
};

function routesPage({ info, paths }) {
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      address: `${method.toUpperCase()} ${path}`,
      ...operation,
    })),
  );
  const sections = Object.entries(ACCESS).map(([access, title]) => {
    const rows = routes
      .filter((route) => route["x-access"] === access)
      .map(({ address, summary }) => `| \`${address}\` | ${summary} |`);
    return [`## ${title}\n`, "| Route | Does |", "|---|---|", ...rows].join("\n");
  });
  return `# The collector's API

<!-- Made by npm run docs, from the routes' declarations. -->

Send a token or an ingest key as a bearer. ${info.description}

The OpenAPI document has every parameter and field. \`belay serve --openapi\` prints it, and the package has it as
\`belay-otel/openapi.json\`.

${sections.join("\n\n")}
`;
}

/** The generated pages, by their paths in the repository. It reads the built package. */
export function generatedPages() {
  const built = (file) => JSON.parse(readFileSync(join(ROOT, "dist", file), "utf8"));
  return {
    "docs/policy-keys.md": policyKeysPage(built("belay.schema.json")),
    "docs/collector-api.md": routesPage(built("openapi.json")),
  };
}

if (process.argv[1] === import.meta.filename)
  for (const [page, text] of Object.entries(generatedPages())) writeFileSync(join(ROOT, page), text);
