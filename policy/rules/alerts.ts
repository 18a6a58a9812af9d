import { plannedBase } from "../../components/hosts/state";
import { type Rule, where } from "../rule";

/** It speaks once, as one key mends it for all servers. */
export function alerts(): Rule {
  let advised = false;
  return {
    name: "alerts",
    description: "Servers have somewhere to report their problems.",
    lenient: "disabled",
    strict: "advisory",
    check(resource) {
      const silent = !advised && plannedBase(resource)?.hasAlerts === false;
      advised ||= silent;
      return where(
        silent,
        "No one would hear of a hung app, a full disk or a failed backup.",
        "add webhooks or a heartbeatUrl under hosts.alerts",
      );
    },
  };
}
