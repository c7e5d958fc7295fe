import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tempFolder } from "./temp.ts";

const MAKE =
  "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1";

/** A self-signed certificate for 127.0.0.1. `skip` is the test's, for a machine without openssl. */
export function loopbackCertificate(skip) {
  skip(spawnSync("openssl", ["version"]).status !== 0 && process.env.CI !== "true", "openssl is not installed");
  const folder = tempFolder();
  execFileSync("openssl", MAKE.split(" "), { cwd: folder, stdio: "ignore" });
  const [keyFile, certFile] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  return { keyFile, certFile, key: readFileSync(keyFile), cert: readFileSync(certFile) };
}
