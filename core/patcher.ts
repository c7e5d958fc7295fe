import { processWide } from "./runtime.ts";

export type Exports = Record<string, unknown>;
// biome-ignore lint/suspicious/noExplicitAny: the one constraint that every function type satisfies
type AnyFunction = (this: any, ...args: any[]) => unknown;

/** One framework, as the loader needs to know it before any of its code is loaded. */
export interface Framework {
  readonly name: string;
  readonly modules: readonly HookedModule[];
}

export interface HookedModule {
  readonly package: string;
  /** The file inside the package, without `.js`, `.mjs` or `.cjs`. */
  readonly file: string;
  /** The oldest major version that has these seams. */
  readonly since: number;
  /** Some supported versions lack this file. Any other that is missing makes the package unguardable. */
  readonly optional?: boolean;
  /** Requires the instrumentation, so that its code runs only in a process that uses the framework. */
  patch(exports: Exports, patcher: Patcher): void;
}

/** A function that Belay must wrap is not where it was. */
export class MissingSeamError extends Error {
  override readonly name = "MissingSeamError";
}

/** Both module hooks can meet the same file, which must still be wrapped once. */
const wrappers = processWide("wrappers", () => new WeakSet<object>());

/** Wraps functions of one loaded module. */
export class Patcher {
  /** Exports that the loader must replace, since only it knows how for each module format. */
  readonly replacements: Exports = {};
  private readonly exports: Exports;
  private readonly isEnabled: () => boolean;

  constructor(exports: Exports, isEnabled: () => boolean) {
    this.exports = exports;
    this.isEnabled = isEnabled;
  }

  /** Wraps a method of an exported class. */
  method<Method extends AnyFunction>(className: string, name: string, wrap: (original: Method) => Method): void {
    const prototype = (this.exports[className] as { prototype?: Exports } | undefined)?.prototype;
    this.property(prototype, name, wrap, `${className}.prototype.${name}`);
  }

  /** Wraps a function held by any object. */
  property<Method extends AnyFunction>(
    owner: object | undefined,
    name: string,
    wrap: (original: Method) => Method,
    label: string = name,
  ): void {
    const value = this.wrap((owner as Exports | undefined)?.[name], label, wrap);
    Object.defineProperty(owner, name, { value, writable: true, configurable: true });
  }

  /** Wraps an exported function. */
  function<Fn extends AnyFunction>(name: string, wrap: (original: Fn) => Fn): void {
    this.replacements[name] = this.wrap(this.exports[name], name, wrap);
  }

  private wrap<Fn extends AnyFunction>(original: unknown, label: string, wrap: (original: Fn) => Fn): unknown {
    if (typeof original !== "function") throw new MissingSeamError(`${label} is missing`);
    if (wrappers.has(original)) return original;
    const wrapped = wrap(original as Fn);
    const { isEnabled } = this;
    function wrapper(this: unknown, ...args: unknown[]): unknown {
      return (isEnabled() ? wrapped : (original as Fn)).apply(this, args);
    }
    Object.defineProperties(wrapper, { name: { value: original.name }, length: { value: original.length } });
    wrappers.add(wrapper);
    return wrapper;
  }
}
