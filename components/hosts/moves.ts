// The rule for a service with data that changes its server.
import type { Refusal } from "../core/pulumi/holdings";

export const MOVING_DOC = 'See "Moving a service" in docs/servers.md';

/** Its own volumes go at the end of the move. */
export const LIFT_PROTECTION = 'first run pulumi up with only "protect: false" on it, where it is now';

/** `from` and `to` are the first names of shared servers, or the service's own where it has one to itself. */
export function bareMove(service: string, from: string, to: string, isProtected: boolean = false): Refusal {
  const way = `"movedFrom: ${from}" beside the change, and pulumi up stops it and copies the data over`;
  return {
    message: `The service "${service}" has its data on the server "${from}", so it cannot just start on the server "${to}".`,
    fix: `${isProtected ? `${LIFT_PROTECTION}. Then give` : "give"} it ${way}. ${MOVING_DOC}`,
  };
}
