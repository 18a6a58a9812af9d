// What the units of all containers have in common.
import { FIREWALL_UNIT } from "../hosts/base/firewall";
import { needsRelease, type Slot } from "../hosts/slot";

/** The `[Unit]` keys of a container, which starts after Docker and the firewall, and waits for a release. */
export function containerNeeds(slot: Slot, needs: { data: boolean }): ReturnType<typeof needsRelease> {
  return {
    Requires: "docker.service",
    Wants: FIREWALL_UNIT,
    After: `docker.service ${FIREWALL_UNIT}`,
    ...needsRelease(slot, needs),
  };
}
