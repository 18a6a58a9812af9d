// The inputs of the SSH steps. Refresh and destroy read them from state, so a key is never renamed, and a new one is
// optional.
import type { DeployedImage, WantedImage } from "../../services/docker/image";
import type { ApiAccess } from "../hetzner/api";
import type { VolumeRole } from "../workload";

/** An SSH server through which hosts are reached. */
export interface Jump {
  /** Its name or address. */
  host: string;
  /** Its SSH port. */
  port: number;
  /** The user to log in as. */
  user: string;
  /** Its public host key, which is pinned. */
  hostKey: string;
  /** That user's private key. */
  privateKey: string;
}

/** The host that a step acts on. */
export interface Target {
  /** The server's name. */
  server: string;
  /** Makes the step run again on a new server at the same address. */
  serverId: string;
  /** Its public address. */
  address: string;
  /** The public host key that is pinned. */
  hostKey: string;
  /** The private key that logs in as root. */
  clientKey: string;
  /** In milliseconds. */
  connectTimeout: number;
  /** Set where the host is rendered instead. Relative to the program's folder. */
  renderTo?: string;
  /** The SSH server through which it is reached. */
  jump?: Jump;
}

/** What it takes to log in. */
export type Login = Omit<Target, "serverId">;

export interface Resize {
  serverId: number;
  keepDisk?: boolean;
  api: ApiAccess;
}

/** This step comes before its server, so it cannot take the server's id from there. */
export interface StopProps extends Login {
  serverType: string;
  /** Set where the server has another type, and is not about to be rebuilt. */
  resize?: Resize;
}

export interface MoveProps {
  server: string;
  /** Set where protected addresses, which have these ids, are to go. */
  move?: { addresses: number[]; api: ApiAccess };
}

export interface CertificatesProps extends Target {
  domains: string[];
}

export interface SetupProps extends Target {
  /** The public host key from user data, which only first contact accepts. */
  bootstrapKey: string;
  hostPrivateKey: string;
  /** The size is in GB. */
  volumes: { role: VolumeRole; id: string; device: string; size: number }[];
  /** The files that keep the private address up, by path. */
  network?: Record<string, string>;
  /** A new time means that the volumes were unmounted. */
  stoppedAt?: string;
}

export interface ReleaseProps extends Target, WantedImage, DeployedImage {
  /** The unit that runs `image`. */
  imageUnit?: string;
  /** The server whose image this one runs too. Unset on that server itself. */
  imageOf?: string;
  /** The id of the `HostSetup`. A new one means that the units were stopped. */
  setupId: string;
  /** So does a new time here. */
  stoppedAt?: string;
  /** For `croft tunnel`. */
  loopbackPorts?: number[];
  packages: string[];
  masked: string[];
  units: string[];
  /** Those of the units that no check covers, and that must therefore keep running for a while. */
  watched?: string[];
  /** How long those, and a worker, must keep running. */
  minHealthySeconds?: number;
  files: Record<string, { content: string; mode: string; restarts?: string }>;
  secrets: string[];
  /** What is written under `renderTo`, by relative path. */
  rendered?: Record<string, string>;
}
