import type { TracerProvider } from "@opentelemetry/api";
import type { Instrumentation, InstrumentationConfig } from "@opentelemetry/instrumentation";
import type { Framework } from "../core/patcher.ts";
import { NAME, VERSION } from "../core/version.ts";
import { FRAMEWORKS } from "../instrumentations/catalog.ts";
import { hookFrameworks } from "./loader/index.ts";
import { start } from "./start.ts";

const disabled = new Set<Framework>();

class FrameworkInstrumentation implements Instrumentation {
  readonly instrumentationName: string;
  readonly instrumentationVersion: string = VERSION;
  private readonly framework: Framework;
  private config: InstrumentationConfig = { enabled: true };

  constructor(framework: Framework) {
    this.instrumentationName = `${NAME}/${framework.name}`;
    this.framework = framework;
  }

  enable(): void {
    this.setConfig({ ...this.config, enabled: true });
  }

  disable(): void {
    this.setConfig({ ...this.config, enabled: false });
  }

  setTracerProvider(provider: TracerProvider): void {
    // `registerInstrumentations` passes the API's proxy when given no provider, and Belay follows the global anyway.
    if (!("getDelegate" in provider)) start().tracing.assignedProvider = provider;
  }

  setMeterProvider(): void {}

  setConfig(config: InstrumentationConfig): void {
    this.config = { enabled: true, ...config };
    if (this.config.enabled === false) disabled.add(this.framework);
    else disabled.delete(this.framework);
  }

  getConfig(): InstrumentationConfig {
    return this.config;
  }
}

let created: Instrumentation[] | undefined;

/**
 * Belay's instrumentations for an app that sets up OpenTelemetry itself, in place of the preload. Call it before any
 * framework is loaded. The policy applies as it does with the preload.
 *
 * @example
 * registerInstrumentations({ instrumentations: instrumentations() });
 */
export function instrumentations(): Instrumentation[] {
  if (!created) {
    start();
    created = FRAMEWORKS.map((framework) => new FrameworkInstrumentation(framework));
    hookFrameworks({ disabled });
  }
  return created;
}
