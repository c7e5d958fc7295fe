import { basename } from "node:path";
import {
  defaultResource,
  detectResources,
  envDetector,
  type Resource,
  resourceFromAttributes,
} from "@opentelemetry/resources";
import { ATTR_SERVICE_NAME } from "../../core/attributes.ts";
import { envText } from "../../core/settings.ts";
import { NAME, VERSION } from "../../core/version.ts";

/** Leaves out the command line and the host's details, which can hold secrets. */
export function processResource(): Resource {
  const own = resourceFromAttributes({
    [ATTR_SERVICE_NAME]: envText("npm_package_name") ?? basename(process.argv[1] ?? "node"),
    "telemetry.distro.name": NAME,
    "telemetry.distro.version": VERSION,
    "process.pid": process.pid,
  });
  return defaultResource()
    .merge(own)
    .merge(detectResources({ detectors: [envDetector] }));
}
