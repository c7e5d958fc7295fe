/** Records in a shared store that only someone who knows their name can find or read. */

import { createCipheriv, createDecipheriv, hash, randomBytes } from "node:crypto";
import type { Identity } from "../../core/identity.ts";
import { envText } from "../../core/settings.ts";
import type { SharedValues } from "../../sdk/shared-values.ts";

const CIPHER = "aes-256-gcm";
const IV_BYTES = 12;
const TAG_BYTES = 16;

function keysOf(name: string): { storeKey: string; cipherKey: Buffer } {
  const bytes = hash("sha512", JSON.stringify(["handed over", envText("BELAY_SESSION_SECRET"), name]), "buffer");
  return { storeKey: bytes.toString("base64url", 32, 50), cipherKey: bytes.subarray(0, 32) };
}

export async function writeSealed(store: SharedValues, name: string, value: unknown, owner: Identity): Promise<void> {
  const { storeKey, cipherKey } = keysOf(name);
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, cipherKey, iv);
  const sealed = Buffer.concat([iv, cipher.update(JSON.stringify(value)), cipher.final(), cipher.getAuthTag()]);
  await store.set(storeKey, sealed.toString("base64"), owner);
}

export async function readSealed<Value>(store: SharedValues, name: string): Promise<Value | undefined> {
  const { storeKey, cipherKey } = keysOf(name);
  const text = await store.get(storeKey);
  if (text === undefined) return undefined;
  const sealed = Buffer.from(text, "base64");
  const decipher = createDecipheriv(CIPHER, cipherKey, sealed.subarray(0, IV_BYTES)).setAuthTag(
    sealed.subarray(-TAG_BYTES),
  );
  return JSON.parse(
    Buffer.concat([decipher.update(sealed.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]).toString(),
  );
}
