// What runs on the host of a Docker service.
import { posix } from "node:path";
import { seconds } from "../../core/duration";
import { bytesOf } from "../../core/schema/size";
import { toBase64 } from "../../core/text";
import type { Domain } from "../../hosts/domains/names";
import { envFile, scripts, unitFile, unitText } from "../../hosts/formats";
import { isShared, nameIn, networkOf, scriptFiles, type Slot } from "../../hosts/slot";
import { combine, type HostFile, type Limit, template, type Workload } from "../../hosts/workload";
import type { ServiceData } from "../backup/engine";
import { containerNeeds } from "../container-unit";
import { isAbsentToken } from "../links/bucket-variables";
import { linkFiles, linkMounts, linkPortsFiles } from "../links/workload";
import { protocolOf } from "./endpoint-schema";
import { mainDomains } from "./endpoints";
import { gateSettings, networkWorkload } from "./network";
import type { DockerConfig } from "./schema";

const SCRIPTS = [
  ...["containers.sh", "volumes.sh", "create-container.sh", "gate.sh", "health.sh", "handover.sh", "app.sh"],
  ...["prepare.sh", "check.sh", "status.sh", "clean.sh"],
];

/** Where the container is in a slot. */
export function dockerPlaces(slot: Slot) {
  return {
    unit: nameIn(slot, "app.service"),
    container: `app${slot.suffix}`,
    spec: `${slot.settings}/container.json`,
    /** Names the image. A rollback changes this file, and no other. */
    image: `${slot.settings}/image`,
    /** The container's folder at `dataPath`. Beside it are those of the volumes that the image declares. */
    data: `${slot.data}/docker/app`,
  };
}

// Docker only recommends AppArmor's tools, but starts no container without them where the kernel has it on.
export const PACKAGES = ["docker.io", "docker-cli", "apparmor", "ca-certificates", "curl", "iproute2", "jq"];

export function dockerData(slot: Slot): ServiceData {
  const { unit, container, data } = dockerPlaces(slot);
  return { engine: "restic", folder: posix.dirname(data), unit, container, inParts: true };
}

/** In microseconds. Docker refuses its simpler setting for more CPUs than the server has. */
const CPU_PERIOD = 100_000;

const limitOf = ({ resources: { memory, cpus } = {} }: DockerConfig): Limit => ({
  bytes: memory === undefined ? undefined : bytesOf(memory),
  cpus,
});

type Known = { environmentVars: Record<string, string>; command?: string[]; entrypoint?: string[] };

/**
 * The body of Docker's create call, less the image, which the host pins. Unlike `docker run`, the API takes any value
 * byte for byte, and none of it shows in a process's arguments.
 */
function containerSpec(slot: Slot, config: DockerConfig, { environmentVars: env, command, entrypoint }: Known): string {
  const { bytes, cpus } = limitOf(config);
  const places = dockerPlaces(slot);
  const ports = config.endpoints.map((it) => `${it.containerPort}/${protocolOf(it)}`);
  const data = config.stateless ? [] : [{ Type: "bind", Source: places.data, Target: config.dataPath }];
  const spec = {
    Entrypoint: entrypoint,
    Cmd: command,
    User: config.user,
    Env: Object.keys(env)
      .filter((key) => !isAbsentToken(key, env[key]))
      .sort()
      .map((key) => `${key}=${env[key]}`),
    ExposedPorts: Object.fromEntries(ports.map((port) => [port, {}])),
    StopTimeout: seconds(config.stopGracePeriod),
    HostConfig: {
      ...(isShared(slot) && { NetworkMode: networkOf(slot).name }),
      Mounts: [...data, ...linkMounts(slot, config.linkedFiles)],
      // The unit attaches to the container, so its output is in the journal, which is bounded.
      LogConfig: { Type: "none" },
      ...(bytes && { Memory: bytes, MemorySwap: bytes }),
      ...(cpus && { CpuPeriod: CPU_PERIOD, CpuQuota: Math.round(cpus * CPU_PERIOD) }),
      ...(config.shmSize && { ShmSize: bytesOf(config.shmSize) }),
      CapDrop: ["NET_RAW"],
      SecurityOpt: ["no-new-privileges"],
    },
  };
  return `${JSON.stringify(spec, null, 2)}\n`;
}

function containerFile(slot: Slot, config: DockerConfig): HostFile {
  const { spec, unit } = dockerPlaces(slot);
  const { environmentVars, command, entrypoint } = config;
  const content = template({ environmentVars, command, entrypoint }, (known) => containerSpec(slot, config, known));
  return { path: spec, content, secret: true, restarts: unit };
}

/** A change to the unit itself needs a restart, so the settings that people change are kept out of it. */
function unitFiles(slot: Slot, { stopGracePeriod, drainTimeout, stateless }: DockerConfig): HostFile[] {
  const { unit, container } = dockerPlaces(slot);
  const app = (verb: string): string => `/bin/bash ${slot.scripts}/app.sh ${verb}`;
  const main = unitFile(unit, {
    Unit: {
      Description: "Croft container",
      ...containerNeeds(slot, { data: !stateless }),
    },
    Service: {
      ExecStartPre: app("prepare"),
      ExecStart: app("run"),
      ExecReload: app("reload"),
      ExecStop: app("stop"),
      // A stop during a reload skips the line above.
      ExecStopPost: app("stop"),
      KillMode: "mixed",
      SyslogIdentifier: container,
      // A first start may have to copy the volumes of the container before it.
      TimeoutStartSec: "infinity",
      Restart: "always",
      RestartSec: 2,
    },
  });
  const limit = unitText({ Service: { TimeoutStopSec: 2 * (seconds(drainTimeout) + seconds(stopGracePeriod)) + 30 } });
  return [main, { path: `${main.path}.d/00-croft.conf`, content: limit }];
}

function handoverFile(slot: Slot, config: DockerConfig): HostFile {
  const { stateless, overlap = stateless, drainTimeout, stopGracePeriod, healthCheck } = config;
  const content = envFile({
    OVERLAP: overlap ? "yes" : "",
    DRAIN_SECONDS: seconds(drainTimeout),
    // Time for the old container to stop, for the new one to fail, and for the old one to start again.
    HOLD_SECONDS: seconds(drainTimeout) + seconds(stopGracePeriod) + 2 * seconds(healthCheck.timeout),
  });
  return { path: `${slot.settings}/handover.env`, content };
}

/** The key under which Docker looks for the login of an image's registry. */
export function registryOf(image: string): string {
  const [, host = ""] = /^([^/]*)\//.exec(image) ?? [];
  return /[.:A-Z]|^localhost$/.test(host) && !/^(index\.)?docker\.io$/.test(host)
    ? host
    : "https://index.docker.io/v1/";
}

/** What `docker login` would write. That command would need the registry to be up, and the password to pass through it. */
function loginFile({ settings }: Slot, { image = "", registry }: DockerConfig): HostFile[] {
  if (!registry) return [];
  const content = template({ image, ...registry }, ({ image, username, password }) => {
    const auths = { [registryOf(image)]: { auth: toBase64(`${username}:${password}`) } };
    return `${JSON.stringify({ auths })}\n`;
  });
  return [{ path: `${settings}/registry/config.json`, content, secret: true }];
}

/** All that it takes to pull the image and create a container. */
export const containerFiles = (slot: Slot, config: DockerConfig): HostFile[] => [
  containerFile(slot, config),
  ...loginFile(slot, config),
  ...linkFiles(slot, dockerPlaces(slot).unit, config.linkedFiles),
];

/** `domains` are the names that it answers to. `site` tells the service from all others, in any stack. */
export function dockerWorkload(slot: Slot, config: DockerConfig, site: string, domains: readonly Domain[]): Workload {
  const { healthCheck, stateless } = config;
  const { unit, container, data } = dockerPlaces(slot);
  const [main] = mainDomains(domains, config);
  const app = envFile({
    CONTAINER: container,
    UNIT: unit,
    DATA: stateless ? "" : data,
    ...gateSettings(slot, config.endpoints),
  });
  const health = envFile({
    HEALTH_PATH: healthCheck.path ?? "/",
    HEALTH_HOST: main ?? "localhost",
    HEALTH_SCHEME: main ? "https" : "http",
    HEALTH_STATUS_BELOW: healthCheck.path ? 400 : 500,
    HEALTH_TIMEOUT: seconds(healthCheck.timeout),
  });
  return combine(
    {
      packages: PACKAGES,
      units: [unit],
      reloads: [unit],
      limits: config.resources ? [limitOf(config)] : [],
      files: [
        ...unitFiles(slot, config),
        handoverFile(slot, config),
        ...containerFiles(slot, config),
        ...linkPortsFiles(slot, config.linkedPorts),
        { path: `${slot.settings}/app.env`, content: app, restarts: unit },
        { path: `${slot.settings}/health.env`, content: health },
        ...scriptFiles(slot, scripts(__dirname, ...SCRIPTS, ...(healthCheck.restart ? ["heal.sh"] : []))),
      ],
    },
    networkWorkload(slot, config, site, domains),
  );
}
