/** The coordinator that replicated tables need, from Debian's `libzookeeper-java`. */
import { existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProgram, freePort, launch, MissingServerError } from "../../support/servers.js";

const JARS = ["zookeeper", "slf4j-simple"].map((name) => `/usr/share/java/${name}.jar`);

export async function startZooKeeper() {
  const java = findProgram("java");
  if (!java || !JARS.every(existsSync)) throw new MissingServerError("Java and libzookeeper-java were not found");
  const [folder, port] = [mkdtempSync(join(tmpdir(), "belay-zookeeper-")), await freePort()];
  const settings = [
    `dataDir=${folder}`,
    `clientPort=${port}`,
    "clientPortAddress=127.0.0.1",
    "admin.enableServer=false",
  ];
  writeFileSync(join(folder, "zoo.cfg"), [...settings, "forceSync=no"].join("\n"));
  const args = ["-Xmx256m", "-cp", JARS.join(":"), "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"];
  return {
    stop: await launch(java, args, { folder, ready: /Snapshot taken/, signal: "SIGKILL" }),
    /** What makes an engine one of its replicas. */
    argumentsFor(replica) {
      const file = join(folder, `${replica}.xml`);
      const keeper = `<zookeeper><node><host>127.0.0.1</host><port>${port}</port></node></zookeeper>`;
      writeFileSync(file, `<clickhouse>${keeper}<macros><replica>${replica}</replica></macros></clickhouse>`);
      return [`--config-file=${file}`];
    },
  };
}
