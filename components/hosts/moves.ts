// The rule for a service with data that changes its server.
import type { Refusal } from "../core/pulumi/holdings";

export const MOVING_DOC = 'See "Moving a service" in docs/servers.md';

/** Its own volumes go at the end of the move. */
export const LIFT_PROTECTION = 'first run pulumi up with "protect: false" on the service as the only change';

/** `from` and `to` are the first names of shared servers, or the service's own where it has one to itself. */
export function bareMove(service: string, from: string, to: string, isProtected: boolean = false): Refusal {
  const way = `"movedFrom: ${from}" along with the change, so that pulumi up stops it and copies its data`;
  return {
    message: `The service "${service}" has its data on the server "${from}", so it cannot just start on the server "${to}".`,
    fix: `${isProtected ? `${LIFT_PROTECTION}. Then give` : "give"} it ${way}. ${MOVING_DOC}`,
  };
}
