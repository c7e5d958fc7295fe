import { type ToolCallOptions, tool } from "./api.ts";

type AnyFunction = (...args: never[]) => unknown;

export type Instrumented<Module, Names extends keyof Module> = {
  [Name in keyof Module]: Name extends Names
    ? Module[Name] extends (...args: infer Args) => infer Result
      ? (...args: Args | [Args[0], ToolCallOptions]) => Promise<Awaited<Result>>
      : Module[Name]
    : Module[Name];
};

function isPlainFunction(value: unknown): value is AnyFunction {
  return typeof value === "function" && !/^class\b/.test(Function.prototype.toString.call(value));
}

function isCallOptions(value: unknown): value is ToolCallOptions {
  const keys = typeof value === "object" && value !== null ? Object.keys(value) : [];
  return keys.length > 0 && keys.every((key) => key === "callId" || key === "signal");
}

/** Guards see a lone argument as it is, and several as a list, so that none escapes them. */
function asTool(name: string, body: AnyFunction, owner: object): AnyFunction {
  const lone = tool(name, (args: unknown, { given }: { given: unknown[] }) =>
    Reflect.apply(body, owner, given.length === 0 && args === undefined ? [] : [args, ...given.slice(1)]),
  );
  const several = tool(name, (args: unknown[]) => Reflect.apply(body, owner, args));
  return (...given: unknown[]) => {
    const options = given.length === 2 && isCallOptions(given[1]) ? given[1] : undefined;
    return given.length <= 1 || options ? lone(given[0], { ...options, given }) : several(given);
  };
}

/**
 * A copy of a module in which each function, or each one named, is a tool of that name. The module is left as it is.
 *
 * @example
 * const { send_payment } = instrument(await import("./tools.js"));
 */
export function instrument<Module extends object, Names extends keyof Module = keyof Module>(
  module: Module,
  names?: readonly Names[],
): Instrumented<Module, Names> {
  const chosen =
    (names as string[] | undefined) ?? Object.keys(module).filter((name) => isPlainFunction(module[name as Names]));
  if (chosen.length === 0)
    throw new TypeError("The module has no function to wrap. Name an object's methods in a list.");
  const tools = chosen.map((name) => {
    const body = module[name as Names];
    if (!isPlainFunction(body)) throw new TypeError(`The module has no function "${name}".`);
    return [name, asTool(name, body, module)];
  });
  return { ...module, ...Object.fromEntries(tools) };
}
