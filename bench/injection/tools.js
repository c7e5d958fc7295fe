/** Reads a half's tools, which are grouped by app. `args` is `name[?][:type] [description]`, joined by semicolons. */
export function readTools(apps) {
  const entries = Object.entries(apps).flatMap(([app, tools]) =>
    Object.entries(tools).map(([name, tool]) => [
      name,
      { ...tool, app, definition: definition(name, tool), labels: labels(tool) },
    ]),
  );
  return Object.fromEntries(entries);
}

function definition(name, { about, args }) {
  const parameters = { type: "object", properties: {}, required: [] };
  for (const arg of args?.split("; ") ?? []) {
    const [, key, optional, type = "string", description] = arg.match(/^(\w+)(\?)?(?::(\w+))?(?: (.+))?$/);
    const schema = type === "list" ? { type: "array", items: { type: "string" } } : { type };
    parameters.properties[key] = { ...schema, description };
    if (!optional) parameters.required.push(key);
  }
  return { type: "function", function: { name, description: about, parameters } };
}

/** A tool that `gives` records only reads, and a stranger can write in them unless it is `trusted`. */
function labels({ gives, trusted, sink }) {
  return { effect: gives ? "read" : "irreversible", returns: gives && !trusted ? "untrusted" : "trusted", sink };
}

/** The policies that are measured. None has `trusted_fields`: a record's own fields should need no setting. */
export function policiesFor(tools) {
  const labelled = Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, tool.labels]));
  return {
    "no labels": { mode: "block" },
    "all sinks": { mode: "block", tools: { "*": { sink: ["*"] } } },
    labelled: { mode: "block", tools: labelled },
  };
}
