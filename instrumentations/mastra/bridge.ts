import type { Patcher } from "../../core/patcher.ts";

interface MastraSpan {
  id: string;
  type: string;
  errorInfo?: unknown;
}

interface Bridge {
  otelSpanMap: Map<string, unknown>;
}

/**
 * Mastra's bridge makes an OpenTelemetry span for each of Mastra's own, with its input and output. Those of workflows
 * repeat none of Belay's, and stay without their content. Mastra's other exporters still get every span whole.
 */
export function muteBridge(patcher: Patcher): void {
  patcher.method<(this: Bridge, span: MastraSpan) => unknown>(
    "OtelBridge",
    "createSpan",
    (original) =>
      function createSpan(span) {
        return span.type.startsWith("workflow") ? original.call(this, span) : undefined;
      },
  );
  patcher.method<(this: Bridge, event: { exportedSpan: MastraSpan }) => Promise<void>>(
    "OtelBridge",
    "handleSpanEnded",
    (original) =>
      async function handleSpanEnded(event) {
        const { exportedSpan: span } = event;
        if (!this.otelSpanMap.has(span.id)) return;
        const bare = { input: undefined, output: undefined, errorInfo: span.errorInfo && { message: "" } };
        return original.call(this, { ...event, exportedSpan: { ...span, ...bare } });
      },
  );
}
