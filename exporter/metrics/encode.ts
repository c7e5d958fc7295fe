/** Field numbers and names are those of opentelemetry-proto's metrics.proto. */
import type { Attributes, HrTime } from "@opentelemetry/api";
import { NAME, VERSION } from "../../core/version.ts";
import { bodyOfLines } from "../delivery/types.ts";
import { writeAttributes } from "../otlp/protobuf-attributes.ts";
import { ProtobufWriter } from "../otlp/protobuf-writer.ts";
import type { Point, Snapshot } from "./aggregator.ts";

const temporalityOf = ({ delta }: Snapshot): number => (delta ? 1 : 2);

export function metricsProtobuf(snapshot: Snapshot, resource: Attributes): Uint8Array {
  const writer = new ProtobufWriter();
  const nested = (field: number, write: () => void): void => {
    const mark = writer.open(field);
    write();
    writer.close(mark);
  };
  const writePoint = (point: Point, bounds: readonly number[] | undefined): void => {
    writer.time(2, snapshot.startTime);
    writer.time(3, snapshot.endTime);
    writeAttributes(writer, bounds ? 9 : 7, point.attributes);
    writer.double(bounds ? 5 : 4, point.sum);
    if (!bounds) return;
    writer.fixed(4, point.count);
    nested(6, () => writer.raw(new Uint8Array(BigUint64Array.from(point.buckets, BigInt).buffer)));
    nested(7, () => writer.raw(new Uint8Array(Float64Array.from(bounds).buffer)));
    writer.double(11, point.min);
    writer.double(12, point.max);
  };
  const writeMetric = ({ instrument, points }: Snapshot["metrics"][number]): void => {
    writer.string(1, instrument.name);
    writer.string(2, instrument.description);
    writer.string(3, instrument.unit);
    nested(instrument.bounds ? 9 : 7, () => {
      for (const point of points) nested(1, () => writePoint(point, instrument.bounds));
      writer.integer(2, temporalityOf(snapshot));
      if (!instrument.bounds) writer.integer(3, 1);
    });
  };
  nested(1, () => {
    nested(1, () => writeAttributes(writer, 1, resource));
    nested(2, () => {
      nested(1, () => {
        writer.string(1, NAME);
        writer.string(2, VERSION);
      });
      for (const metric of snapshot.metrics) nested(2, () => writeMetric(metric));
    });
  });
  return writer.bytes();
}

function keyValues(attributes: Attributes): unknown[] {
  return Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => {
      if (typeof value === "boolean") return { key, value: { boolValue: value } };
      return { key, value: Number.isInteger(value) ? { intValue: value } : { stringValue: String(value) } };
    });
}

export function metricsJson(snapshot: Snapshot, resource: Attributes): Uint8Array {
  const nanos = ([seconds, rest]: HrTime): string => `${seconds}${String(rest).padStart(9, "0")}`;
  const times = { startTimeUnixNano: nanos(snapshot.startTime), timeUnixNano: nanos(snapshot.endTime) };
  const metrics = snapshot.metrics.map(({ instrument: { bounds, ...described }, points }) => {
    const dataPoints = points.map(({ attributes, buckets, ...totals }) => ({
      ...times,
      attributes: keyValues(attributes),
      ...(bounds ? { ...totals, bucketCounts: buckets, explicitBounds: bounds } : { asDouble: totals.sum }),
    }));
    const data = { dataPoints, aggregationTemporality: temporalityOf(snapshot) };
    return bounds ? { ...described, histogram: data } : { ...described, sum: { ...data, isMonotonic: true } };
  });
  const scopeMetrics = [{ scope: { name: NAME, version: VERSION }, metrics }];
  return bodyOfLines([{ resourceMetrics: [{ resource: { attributes: keyValues(resource) }, scopeMetrics }] }]);
}
