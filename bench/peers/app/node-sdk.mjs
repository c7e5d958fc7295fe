/** Starts the OpenTelemetry Node SDK as its own documentation does, with a flush that the peers otherwise lack. */
export function startSdk(NodeSDK, trace) {
  new NodeSDK({ autoDetectResources: false }).start();
  const provider = trace.getTracerProvider();
  globalThis.flushSpans = () => (provider.getDelegate?.() ?? provider).forceFlush();
  process.once("beforeExit", globalThis.flushSpans);
}
