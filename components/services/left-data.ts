// The data that stays on a shared server when its service is removed, disabled or made stateless.
import { both, type Holdings, type Refusal } from "../core/pulumi/holdings";
import { MOVING_DOC } from "../hosts/moves";
import type { HeldHosts } from "../hosts/placement";

/** The services whose data is on a shared server that is still wanted, and that none of `news` uses. */
export function leftData(olds: Holdings<HeldHosts>, news: Holdings<HeldHosts>): Holdings<HeldHosts> {
  const hasData = (id: string | undefined): boolean => id !== undefined && news[id]?.stateless === false;
  return Object.fromEntries(
    Object.entries(olds).filter(([id, old]) => !old.stateless && hasData(old.on) && !hasData(id)),
  );
}

/** Anywhere else, a service that comes back would start with no data, or with what an earlier move has left there. */
export function checkReturns(left: Holdings<HeldHosts>, news: Holdings<HeldHosts>): Refusal[] {
  return both(left, news).flatMap(([{ on = "", type }, wanted]) => {
    if (wanted.stateless || wanted.on === on || wanted.type !== type || news[on]?.stateless !== false) return [];
    return {
      message: `The service "${wanted.name}" has left its data on the server "${on}", and would start without it.`,
      fix:
        `first run pulumi up with it on that server, and then move it with "movedFrom: ${on}". ${MOVING_DOC}. ` +
        "To start with no data, give it another name",
    };
  });
}
