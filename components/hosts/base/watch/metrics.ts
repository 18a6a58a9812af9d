// Debian's node exporter, on the private network.
import { unitText } from "../../formats";
import type { Workload } from "../../workload";
import { admission, FIREWALL_UNIT, GRANTS } from "../firewall";
import { NETWORK_UNIT } from "../network";

const PACKAGE = "prometheus-node-exporter";
const UNIT = `${PACKAGE}.service`;
const PORT = 9100;

/** Debian's build reads this folder by default. */
export const METRICS_FILE = "/var/lib/prometheus/node-exporter/croft.prom";

export function metricsWorkload(privateAddress: string, allowFrom: readonly string[]): Partial<Workload> {
  const settings = unitText({
    // It cannot listen until the private address is up.
    Unit: { After: NETWORK_UNIT, StartLimitIntervalSec: 0 },
    Service: {
      ExecStart: ["", `/usr/bin/${PACKAGE} --web.listen-address=${privateAddress}:${PORT} $ARGS`],
      Restart: "always",
      RestartSec: 5,
    },
  });
  return {
    packages: [PACKAGE],
    units: [UNIT],
    files: [
      { path: `/etc/systemd/system/${UNIT}.d/00-croft.conf`, content: settings, restarts: UNIT },
      { path: `${GRANTS}/base.metrics.nft`, content: admission(allowFrom, [{ port: PORT }]), restarts: FIREWALL_UNIT },
    ],
  };
}
