/** Options for `runApp` that put guards written in code in force. `source` is an array of guard definitions. */
export function withGuards(source, options = {}) {
  const preload = `
    import "belay-otel/register";
    const { enforcement } = globalThis[Symbol.for("belay-otel.runtime")];
    for (const definition of ${source}) {
      const onStart = (_span, context) => context.getValue(Symbol.for("belay-otel operation")).hold(definition);
      enforcement.guards.push({ name: definition.name, onStart, onEnd() {}, async shutdown() {} });
    }`;
  return {
    policy: "mode: block",
    ...options,
    files: { ...options.files, "guards.mjs": preload },
    nodeArgs: ["--import", "./guards.mjs"],
  };
}
