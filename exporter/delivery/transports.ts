import { sendMimori } from "../mimori/transport.ts";
import { sendOtlp } from "../otlp/transport.ts";
import type { Destination, Transport } from "./types.ts";

export function transportFor({ protocol }: Destination): Transport {
  return protocol === "mimori" ? sendMimori : sendOtlp;
}
