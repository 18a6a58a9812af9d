// The booted world's own addresses and names. All are reserved for documentation, and exist only in its namespaces.

/** The outside client, which is also where guests find DNS, S3, the ACME server and the open registry. */
export const OUTSIDE = "192.0.2.1";
export const OUTSIDE_V6 = "2001:db8::1";

/** The gateway of every server's public interface, as at Hetzner. */
export const GATEWAY = "172.31.1.1";
export const GATEWAY_V6 = "fe80::1";

export const ACME = "acme.sandbox.test";
export const REGISTRY = "registry.sandbox.test";
export const PRIVATE_REGISTRY = "private.sandbox.test";

export const PAUSE_IMAGE = "pause:1";

export const HOSTS = { [ACME]: OUTSIDE, [REGISTRY]: OUTSIDE, [PRIVATE_REGISTRY]: "192.0.2.2" };

/** The outer end of a guest's public interface. */
export const publicInterface = (serverId: number) => `pub${serverId}`;
