// What runs on the host of a Docker service.
import { milliseconds, SECOND } from "../../core/duration";
import type { HostsConfig } from "../host-schema";
import { FIREWALL_UNIT, privatePort } from "../host/base";
import { envFile, NEEDS_DATA, script, unitFile } from "../host/formats";
import { proxy } from "../host/proxy";
import { combine, HOOKS, MOUNT_POINTS, template, type Workload } from "../host/workload";
import { ENDPOINT_PORT } from "../links/endpoint";
import { linkFiles, linkMounts } from "../links/workload";
import type { DockerConfig } from "./schema";

const UNIT = "croft-app.service";
const CREATE = "/usr/local/lib/croft/create-container.sh";
const CONTAINER = "app";
const DATA = `${MOUNT_POINTS.data}/docker/app`;
/** The port on loopback where the container's endpoint is published. */
const UPSTREAM = 8080;

const seconds = (duration: string): number => Math.ceil(milliseconds(duration) / SECOND);

/**
 * The body of Docker's create call, less the image, which the host pins. Unlike `docker run`, the API takes any value
 * byte for byte, and none of it shows in a process's arguments.
 */
function containerSpec(config: DockerConfig, env: Record<string, string>, command: string[] | undefined): string {
  const ports = config.endpoints.map(({ containerPort }) => `${containerPort}/tcp`);
  const binding = [{ HostIp: "127.0.0.1", HostPort: String(UPSTREAM) }];
  const spec = {
    Cmd: command,
    Env: Object.keys(env)
      .sort()
      .map((key) => `${key}=${env[key]}`),
    ExposedPorts: Object.fromEntries(ports.map((port) => [port, {}])),
    StopTimeout: seconds(config.stopGracePeriod),
    HostConfig: {
      PortBindings: Object.fromEntries(ports.map((port) => [port, binding])),
      Mounts: [{ Type: "bind", Source: DATA, Target: config.dataPath }, ...linkMounts(config.linkedFiles)],
      // The unit attaches to the container, so its output is in the journal, which is bounded.
      LogConfig: { Type: "none" },
      CapDrop: ["NET_RAW"],
      SecurityOpt: ["no-new-privileges"],
    },
  };
  return `${JSON.stringify(spec, null, 2)}\n`;
}

function appUnit({ stopGracePeriod }: DockerConfig): ReturnType<typeof unitFile> {
  return unitFile(UNIT, {
    Unit: {
      Description: "Croft container",
      Requires: "docker.service",
      Wants: FIREWALL_UNIT,
      After: `docker.service ${FIREWALL_UNIT}`,
      ...NEEDS_DATA,
    },
    Service: {
      ExecStartPre: `/bin/bash ${CREATE}`,
      ExecStart: `/usr/bin/docker start --attach ${CONTAINER}`,
      ExecStop: `-/bin/sh -c "docker stop ${CONTAINER} >/dev/null"`,
      ExecStopPost: `-/bin/sh -c "docker rm --force --volumes ${CONTAINER} >/dev/null"`,
      SyslogIdentifier: CONTAINER,
      TimeoutStopSec: seconds(stopGracePeriod) + 30,
      Restart: "always",
      RestartSec: 2,
    },
  });
}

export function dockerWorkload(config: DockerConfig, domain: string | undefined, acme: HostsConfig["acme"]): Workload {
  const { image, command, environmentVars, healthCheck } = config;
  const serves = config.endpoints.length > 0;
  const app = template({ image }, (known) => envFile({ IMAGE: known.image, CONTAINER, DATA }));
  const container = template({ environmentVars, command }, (known) =>
    containerSpec(config, known.environmentVars, known.command),
  );
  const health = envFile({
    HEALTH_URL: serves ? `http://127.0.0.1:${UPSTREAM}${healthCheck.path ?? "/"}` : "",
    HEALTH_HOST: domain ?? "localhost",
    HEALTH_STATUS_BELOW: healthCheck.path ? 400 : 500,
    HEALTH_TIMEOUT: seconds(healthCheck.timeout),
  });
  return combine(
    {
      // Docker only recommends AppArmor's tools, but starts no container without them where the kernel has it on.
      packages: ["docker.io", "docker-cli", "apparmor", "ca-certificates", "curl", "jq"],
      units: [UNIT],
      files: [
        appUnit(config),
        ...linkFiles(UNIT, config.linkedFiles),
        { path: "/etc/croft/app.env", content: app, restarts: UNIT },
        { path: "/etc/croft/container.json", content: container, secret: true, restarts: UNIT },
        { path: "/etc/croft/health.env", content: health },
        { path: CREATE, content: script(__dirname, "create-container.sh") },
        { path: HOOKS.prepare, content: script(__dirname, "prepare.sh") },
        { path: HOOKS.check, content: script(__dirname, "check.sh") },
      ],
    },
    serves
      ? proxy(
          [
            { domain, upstream: UPSTREAM },
            { port: ENDPOINT_PORT, upstream: UPSTREAM },
          ],
          acme,
        )
      : {},
    serves ? privatePort(ENDPOINT_PORT, config.allowFrom) : {},
  );
}
