// What runs on the host of a Docker service.
import { seconds } from "../../core/duration";
import { toBase64 } from "../../core/text";
import { FIREWALL_UNIT, privatePort } from "../../hosts/base/firewall";
import { proxy, type ProxyOptions } from "../../hosts/base/proxy";
import { envFile, NEEDS_DATA, NEEDS_RELEASE, script, unitFile } from "../../hosts/formats";
import type { HostsConfig } from "../../hosts/schema";
import { combine, HOOKS, type HostFile, MOUNT_POINTS, template, type Workload } from "../../hosts/workload";
import type { ServiceData } from "../backup/workload";
import { isAbsentToken } from "../links/bucket-variables";
import { ENDPOINT_PORT } from "../links/endpoint";
import { linkFiles, linkMounts, linkPortsFiles } from "../links/workload";
import type { DockerConfig } from "./schema";

export const UNIT = "croft-app.service";
export const CONTAINER_FILE = "/etc/croft/container.json";
const CREATE = "/usr/local/lib/croft/create-container.sh";
const LIBRARIES = ["containers.sh", "volumes.sh"];
const CONTAINER = "app";
/** Holds the folder at `dataPath`, and those of the volumes that the image declares. */
const FOLDERS = `${MOUNT_POINTS.data}/docker`;
const DATA = `${FOLDERS}/app`;
/** The port on loopback where the container's endpoint is published. */
const UPSTREAM = 8080;

// Docker only recommends AppArmor's tools, but starts no container without them where the kernel has it on.
export const PACKAGES = ["docker.io", "docker-cli", "apparmor", "ca-certificates", "curl", "jq"];

export const DOCKER_DATA: ServiceData = {
  engine: "restic",
  folder: FOLDERS,
  unit: UNIT,
  container: CONTAINER,
  inParts: true,
};

/**
 * The body of Docker's create call, less the image, which the host pins. Unlike `docker run`, the API takes any value
 * byte for byte, and none of it shows in a process's arguments.
 */
function containerSpec(config: DockerConfig, env: Record<string, string>, command: string[] | undefined): string {
  const ports = config.endpoints.map(({ containerPort }) => `${containerPort}/tcp`);
  const binding = [{ HostIp: "127.0.0.1", HostPort: String(UPSTREAM) }];
  const data = config.stateless ? [] : [{ Type: "bind", Source: DATA, Target: config.dataPath }];
  const spec = {
    Cmd: command,
    Env: Object.keys(env)
      .filter((key) => !isAbsentToken(key, env[key]))
      .sort()
      .map((key) => `${key}=${env[key]}`),
    ExposedPorts: Object.fromEntries(ports.map((port) => [port, {}])),
    StopTimeout: seconds(config.stopGracePeriod),
    HostConfig: {
      PortBindings: Object.fromEntries(ports.map((port) => [port, binding])),
      Mounts: [...data, ...linkMounts(config.linkedFiles)],
      // The unit attaches to the container, so its output is in the journal, which is bounded.
      LogConfig: { Type: "none" },
      CapDrop: ["NET_RAW"],
      SecurityOpt: ["no-new-privileges"],
    },
  };
  return `${JSON.stringify(spec, null, 2)}\n`;
}

export function containerFile(config: DockerConfig): HostFile {
  const { environmentVars, command } = config;
  const content = template({ environmentVars, command }, (known) =>
    containerSpec(config, known.environmentVars, known.command),
  );
  return { path: CONTAINER_FILE, content, secret: true, restarts: UNIT };
}

function appUnit({ stopGracePeriod, stateless }: DockerConfig): ReturnType<typeof unitFile> {
  return unitFile(UNIT, {
    Unit: {
      Description: "Croft container",
      Requires: "docker.service",
      Wants: FIREWALL_UNIT,
      After: `docker.service ${FIREWALL_UNIT}`,
      ...(stateless ? NEEDS_RELEASE : NEEDS_DATA),
    },
    Service: {
      ExecStartPre: `/bin/bash ${CREATE}`,
      ExecStart: `/usr/bin/docker start --attach ${CONTAINER}`,
      ExecStop: `-/bin/sh -c "docker stop ${CONTAINER} >/dev/null"`,
      ExecStopPost: `-/bin/sh -c "docker rm --force --volumes ${CONTAINER} >/dev/null"`,
      SyslogIdentifier: CONTAINER,
      // A first start may have to copy the volumes of the container before it.
      TimeoutStartSec: "infinity",
      TimeoutStopSec: seconds(stopGracePeriod) + 30,
      Restart: "always",
      RestartSec: 2,
    },
  });
}

/** The key under which Docker looks for the login of an image's registry. */
export function registryOf(image: string): string {
  const [, host = ""] = /^([^/]*)\//.exec(image) ?? [];
  return /[.:A-Z]|^localhost$/.test(host) && !/^(index\.)?docker\.io$/.test(host)
    ? host
    : "https://index.docker.io/v1/";
}

/** What `docker login` would write. That command would need the registry to be up, and the password to pass through it. */
export function loginFile({ image = "", registry }: DockerConfig): HostFile[] {
  if (!registry) return [];
  const content = template({ image, ...registry }, ({ image, username, password }) => {
    const auths = { [registryOf(image)]: { auth: toBase64(`${username}:${password}`) } };
    return `${JSON.stringify({ auths })}\n`;
  });
  return [{ path: "/etc/croft/registry/config.json", content, secret: true }];
}

export interface DockerHost extends Pick<ProxyOptions, "siblings"> {
  /** The names that it answers to, the main one first. */
  domains: readonly string[];
  acme?: HostsConfig["acme"];
}

export function dockerWorkload(config: DockerConfig, { domains, acme, siblings }: DockerHost): Workload {
  const { healthCheck, stateless } = config;
  const sites = (domains.length > 0 ? domains : [undefined]).map((domain) => ({ domain, upstream: UPSTREAM }));
  const serves = config.endpoints.length > 0;
  const app = envFile({ CONTAINER, UNIT, DATA: stateless ? "" : DATA });
  const health = envFile({
    HEALTH_URL: serves ? `http://127.0.0.1:${UPSTREAM}${healthCheck.path ?? "/"}` : "",
    HEALTH_HOST: domains[0] ?? "localhost",
    HEALTH_SCHEME: domains.length > 0 ? "https" : "http",
    HEALTH_STATUS_BELOW: healthCheck.path ? 400 : 500,
    HEALTH_TIMEOUT: seconds(healthCheck.timeout),
  });
  return combine(
    {
      packages: PACKAGES,
      units: [UNIT],
      loopbackPorts: serves ? [UPSTREAM] : [],
      files: [
        appUnit(config),
        ...linkFiles(UNIT, config.linkedFiles),
        ...linkPortsFiles(config.linkedPorts),
        ...loginFile(config),
        { path: "/etc/croft/app.env", content: app, restarts: UNIT },
        containerFile(config),
        { path: "/etc/croft/health.env", content: health },
        { path: CREATE, content: script(__dirname, "create-container.sh") },
        ...LIBRARIES.map((name) => ({ path: `/usr/local/lib/croft/${name}`, content: script(__dirname, name) })),
        { path: HOOKS.clean, content: script(__dirname, "clean.sh") },
        { path: HOOKS.prepare, content: script(__dirname, "prepare.sh") },
        { path: HOOKS.check, content: script(__dirname, "check.sh") },
      ],
    },
    serves ? proxy([...sites, { port: ENDPOINT_PORT, upstream: UPSTREAM }], acme, { stateless, siblings }) : {},
    serves ? privatePort(ENDPOINT_PORT, config.allowFrom) : {},
  );
}
