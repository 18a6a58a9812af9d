// What runs on the host of a Valkey service.
import { bytesOf } from "../../core/schema/size";
import { FIREWALL_UNIT, privatePorts } from "../../hosts/base/firewall";
import { envFile, script, scripts, unitFile } from "../../hosts/formats";
import { isShared, nameIn, needsRelease, portIn, scriptFiles, type Slot } from "../../hosts/slot";
import { combine, type HostFile, type Workload } from "../../hosts/workload";
import type { ServiceData } from "../backup/engine";
import { extendedRestic } from "../backup/restic";
import type { ValkeyConfig } from "./schema";

export const valkeyPort = (slot: Slot): number => portIn(slot, 6379);

const placesOf = (slot: Slot) => ({
  unit: nameIn(slot, "valkey.service"),
  config: `${slot.settings}/valkey.conf`,
  folder: `${slot.data}/valkey`,
  runtime: `/run/${nameIn(slot, "valkey")}`,
});

export function valkeyData(slot: Slot): ServiceData {
  const { folder, unit } = placesOf(slot);
  return { engine: extendedRestic(script(__dirname, "backup.sh")), folder, unit };
}

/** To write its data anew it forks, which can take as much memory again. */
const partOfMemory = (slot: Slot): number => (isShared(slot) ? 8 : 2);

/** In double quotes, Valkey reads any byte in hex. */
function quoted(value: string | number | boolean): string {
  const text = typeof value === "boolean" ? (value ? "yes" : "no") : String(value);
  const escape = (char: string): string => Buffer.from(char).toString("hex").replace(/../g, "\\x$&");
  return `"${text.replace(/[^ -~]|["\\]/gu, escape)}"`;
}

function configFile(slot: Slot, { cache, settings }: ValkeyConfig): string {
  const { folder, runtime } = placesOf(slot);
  const all = {
    // The private address appears only after boot has begun. The firewall decides who gets this far.
    bind: "0.0.0.0",
    port: valkeyPort(slot),
    unixsocket: `${runtime}/socket`,
    supervised: "systemd",
    dir: cache ? runtime : folder,
    save: "",
    appendonly: !cache,
    appendfsync: "always",
    "maxmemory-policy": cache ? "allkeys-lru" : "noeviction",
    aclfile: `${runtime}/users.acl`,
    include: `${runtime}/memory.conf`,
    ...settings,
  };
  return Object.entries(all)
    .map(([name, value]) => `${name} ${quoted(value)}\n`)
    .join("");
}

function serverUnit(slot: Slot, { cache }: ValkeyConfig): HostFile {
  const { unit, config, folder } = placesOf(slot);
  return unitFile(unit, {
    Unit: {
      Description: "Croft Valkey",
      Wants: FIREWALL_UNIT,
      After: `${FIREWALL_UNIT} network.target`,
      ...needsRelease(slot, { data: !cache }),
    },
    Service: {
      Type: "notify",
      User: "valkey",
      ExecStartPre: `+/bin/bash ${slot.scripts}/before-valkey.sh`,
      ExecStart: `/usr/bin/valkey-server ${config}`,
      RuntimeDirectory: nameIn(slot, "valkey"),
      RuntimeDirectoryMode: "0700",
      SyslogIdentifier: "valkey",
      // It reads all its data first.
      TimeoutStartSec: "infinity",
      // The server outlives a fork that runs out of memory.
      OOMPolicy: "continue",
      Restart: "always",
      RestartSec: 2,
      NoNewPrivileges: "yes",
      PrivateTmp: "yes",
      ProtectSystem: "strict",
      ProtectHome: "yes",
      ...(!cache && { ReadWritePaths: `-${folder}` }),
    },
  });
}

export function valkeyWorkload(slot: Slot, config: ValkeyConfig): Workload {
  const { unit, config: file, folder, runtime } = placesOf(slot);
  const bytes = config.maxMemory === undefined ? undefined : bytesOf(config.maxMemory);
  const values = envFile({
    ...{ VALKEY_UNIT: unit, VALKEY_DATA: config.cache ? "" : folder, RUNTIME: runtime },
    ...{ MAX_MEMORY: bytes ?? "", MEMORY_PART: partOfMemory(slot) },
  });
  const command = `#!/bin/bash\nsource ${slot.scripts}/valkey.sh\nvalkey "$@"\n`;
  return combine(
    {
      packages: ["valkey-server"],
      masked: ["valkey-server.service"],
      units: [unit],
      loopbackPorts: [valkeyPort(slot)],
      limits: [bytes ? { bytes } : { share: 1 / partOfMemory(slot) }],
      files: [
        serverUnit(slot, config),
        { path: file, content: configFile(slot, config), restarts: unit },
        { path: `${slot.settings}/valkey.env`, content: values, restarts: unit },
        { path: `/usr/local/sbin/${nameIn(slot, "valkey-cli")}`, content: command, executable: true },
        ...scriptFiles(slot, {
          ...scripts(__dirname, "valkey.sh", "check.sh", "status.sh"),
          "before-valkey.sh": script(__dirname, "before-start.sh"),
        }),
      ],
    },
    privatePorts(slot, [{ port: valkeyPort(slot) }], config.allowFrom),
  );
}
