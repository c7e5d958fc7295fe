import { PbfReader } from "pbf";

/** The paths in an ExportMetricsServiceRequest that hold a message, and not text or a packed list. */
const MESSAGE = /^\.1(\.1(\.1(\.2)?)?|\.2(\.1|\.2(\.7(\.1(\.7(\.2)?)?)?|\.9(\.1(\.9(\.2)?)?)?)?)?)?$/;

/** The fields of a metrics request as sorted text, whatever their order and however their lengths are spelt. */
export function metricsFields(bytes, path = "") {
  const reader = new PbfReader(bytes);
  const fields = [];
  while (reader.pos < bytes.length) {
    const tag = reader.readVarint();
    const field = `${path}.${tag >> 3}`;
    if ((tag & 7) === 0) fields.push([field, reader.readVarint()]);
    else if ((tag & 7) === 1) fields.push([field, [reader.readFixed32(), reader.readFixed32()]]);
    else if (MESSAGE.test(field)) fields.push([field, metricsFields(reader.readBytes(), field)]);
    else fields.push([field, Buffer.from(reader.readBytes()).toString("hex")]);
  }
  return fields.filter(([, value]) => value !== 0 && value !== "").sort(([a], [b]) => a.localeCompare(b));
}
