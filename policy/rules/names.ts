// What things are called, and how they are labelled.
import {
  at,
  hcloudKind,
  isChildOf,
  kubernetesKind,
  lacks,
  type Resource,
  textAt,
  UNKNOWN,
} from "../../components/core/planned";
import { isGuid } from "../../components/guid/state";
import { isOfSecret } from "../../components/secrets/state";
import { type Rule, where } from "../rule";
import { isWhole } from "../workloads";

const LABELS = ["croft/cloud", "croft/environment"];
/** Those of Hetzner's resources that have labels, and a name of one's own choosing. */
const NAMED =
  /^(Server|Volume|Firewall|Network|PrimaryIp|FloatingIp|LoadBalancer|PlacementGroup|SshKey|\w*Certificate)$/;

/** A generated Secret gets its labels from the patch that holds its content. */
const isShell = (resource: Resource): boolean => kubernetesKind(resource) === "Secret" && isOfSecret(resource);

export const namesAndLabels: Rule = {
  name: "names-and-labels",
  description: "Resources are labelled with their platform and environment, and at Hetzner named after them.",
  lenient: "advisory",
  check(resource) {
    const atHetzner = NAMED.test(hcloudKind(resource) ?? "");
    if (!atHetzner && (!isWhole(resource) || isShell(resource) || lacks(resource.props, "kind"))) return [];
    const holder = atHetzner ? resource.props : at(resource.props, "metadata");
    const missing = LABELS.filter((label) => lacks(holder, "labels", label));
    const [cloud, environment] = LABELS.map((label) => textAt(holder, "labels", label));
    const scope = `${cloud}-${environment}`;
    const name = at(holder, "name");
    const misnamed =
      atHetzner && cloud && environment && name !== UNKNOWN && !`${String(name)}-`.startsWith(`${scope}-`);
    return [
      ...where(
        missing[0],
        `It lacks the label ${missing.join(" and ")}.`,
        "label it with the platform's name and the environment's",
      ),
      ...where(misnamed, `Its name does not start with ${scope}.`, `name it ${scope}-${resource.name}`),
    ];
  },
};

export const guidNames: Rule = {
  name: "guid-names",
  description: "Kubernetes objects are named by GUID.",
  lenient: "disabled",
  optional: true,
  settings: { kinds: { type: "array", items: { type: "string" } } },
  check(resource, { kinds }) {
    const kind = kubernetesKind(resource) ?? "";
    const applies = Array.isArray(kinds) ? kinds.includes(kind) : !isChildOf(resource) && kind !== "Namespace";
    const name = at(resource.props, "metadata", "name");
    return where(
      isWhole(resource) && applies && name !== UNKNOWN && !isGuid(String(name)),
      "Its name is not a GUID.",
      "name it by a Guid component, and keep its display name in the annotation croft/display-name",
    );
  },
};
