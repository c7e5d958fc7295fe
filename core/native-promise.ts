/**
 * The build puts this in place of the global `Promise`, which zone.js and some users of Bluebird replace. The pipeline
 * tells a pending answer by `instanceof`, and an async function's promise is always the engine's own.
 */
const NativePromise = (async () => {})().constructor as PromiseConstructor;

export { NativePromise as Promise };
