import { hash } from "node:crypto";
import { envText } from "../../../core/settings.ts";

/** 48 bits, so that a million terms match a given destination by chance once in 280 million. */
const DIGEST_CHARS = 8;

/** Digests under a key that every replica derives for a session, and that is not stored with them. */
export class SessionDigester {
  private readonly sessionKey: string;
  private key: string | undefined;

  constructor(sessionKey: string) {
    this.sessionKey = sessionKey;
  }

  digest(text: string, length: number = DIGEST_CHARS): string {
    this.key ??= hash("sha256", JSON.stringify(["taint", envText("BELAY_SESSION_SECRET"), this.sessionKey]));
    return hash("sha256", this.key + text, "base64url").slice(0, length);
  }

  /** Sorted, which hides the order of the terms and lets `includesDigest` bisect. */
  digestAll(terms: Iterable<string>): string {
    return Array.from(terms, (term) => this.digest(term))
      .sort()
      .join("");
  }
}

export function includesDigest(digests: string, sought: string): boolean {
  for (let low = 0, high = digests.length / DIGEST_CHARS; low < high; ) {
    const middle = (low + high) >>> 1;
    const found = digests.slice(middle * DIGEST_CHARS, (middle + 1) * DIGEST_CHARS);
    if (found === sought) return true;
    if (found < sought) low = middle + 1;
    else high = middle;
  }
  return false;
}
