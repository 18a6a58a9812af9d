// How a step reaches a host. Refresh and destroy read a step's inputs from state, so a key is never renamed, and a new one
// is optional.
import type { Slot } from "../slot";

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
  /** Those to try after it, on a server that a rotation has yet to reach. */
  earlierKeys?: string[];
  /** In milliseconds. */
  connectTimeout: number;
  /** Set where the host is rendered instead. Relative to the program's folder. */
  renderTo?: string;
  /** The SSH server through which it is reached. */
  jump?: Jump;
  /** Unset for a service that has the server to itself. */
  slot?: Slot;
}

/** What it takes to log in. */
export type Login = Omit<Target, "serverId">;
