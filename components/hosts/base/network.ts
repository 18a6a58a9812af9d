// What keeps a host's private address up. First contact installs it, as a release command needs it before any release.
import { dirname } from "node:path";
import { envFile, script, unitFile } from "../formats";

export const NETWORK_UNIT = "croft-network.service";
/** `job-lib.sh` names this too. */
const FOLDER = "/usr/local/lib/croft/network";

export interface Membership {
  address: string;
  mac: string;
  /** The whole network's, in CIDR form. */
  range: string;
}

/** A Hetzner network's gateway has its first address. No network is smaller than a /24. */
const gatewayOf = (range: string): string => range.replace(/\d+\/\d+$/, "1");

/** Their content by path. */
export function networkFiles({ address, mac, range }: Membership): Record<string, string> {
  const unit = unitFile(NETWORK_UNIT, {
    Unit: {
      Description: "Croft private network check",
      Wants: "network-online.target",
      After: "network-online.target",
    },
    Service: { Type: "oneshot", RemainAfterExit: "yes", ExecStart: `/bin/bash ${FOLDER}/network.sh raise` },
  });
  const settings = { ADDRESS: address, MAC: mac.toLowerCase(), RANGE: range, GATEWAY: gatewayOf(range) };
  return {
    [unit.path]: unit.content,
    [`${FOLDER}/host-lib.sh`]: script(dirname(__dirname), "host-lib.sh"),
    [`${FOLDER}/network.sh`]: script(__dirname, "network.sh"),
    "/etc/croft/network.env": envFile(settings),
  };
}
