import type { z } from "zod";
import type { Problem } from "../../core/errors";
import { dangling } from "../../core/schema/suggest";
import { domainsOf } from "../../hosts/domains/names";
import { serverDomains } from "../../hosts/placement-rules";
import { BARE_SITE, portClaim, taken } from "../../hosts/shared/rules";
import { slotFor } from "../../hosts/slot";
import type { BuiltInType, ServicesConfig } from "../contract";
import { type Endpoint, hasSite, protocolOf } from "./endpoint-schema";
import { checkPublicPorts, linkVariables, mainDomains } from "./endpoints";
import { dockerEntrySchema } from "./schema";
import type { DockerService as Docker } from "./service";

type Entry = z.output<typeof dockerEntrySchema>;
type Around = Pick<ServicesConfig, "rootDomain" | "services">;

function checkSource({ name, from }: Entry, { services = [] }: Around): Problem[] {
  if (from === undefined) return [];
  const others = services.filter((other) => other.type === "docker" && other.name !== name);
  const source = others.find((other) => other.name === from);
  if (!source && services.some((other) => other.name === from && other.type !== "docker")) {
    return [{ path: ["from"], message: `"${from}" is not a docker service`, fix: "to use it, list it under links" }];
  }
  const names = others.map((other) => other.name);
  if (!source) return [dangling(["from"], "other docker service", from, names)];
  if (source.from === undefined) return [];
  return [{ path: ["from"], message: `"${from}" has no image of its own`, fix: "name the service that has the image" }];
}

/** The docker services on its shared server, with itself. */
const sharing = ({ server }: Entry, { services = [] }: Around): Entry[] =>
  services.filter((other) => server !== undefined && other.type === "docker" && other.server === server) as Entry[];

function checkTakenPorts(config: Entry, platform: Around): Problem[] {
  const all = sharing(config, platform);
  const before = all.slice(
    0,
    all.findIndex(({ name }) => name === config.name),
  );
  return config.endpoints.flatMap((own, index) => {
    const isRival = (other: Endpoint): boolean => other.publicPort === own.publicPort && other.type === own.type;
    const holder = before.find(({ endpoints }) => endpoints.some(isRival));
    if (own.publicPort === undefined || !holder) return [];
    const claim = {
      ...portClaim({ port: own.publicPort, protocol: protocolOf(own) }),
      path: ["endpoints", index, "publicPort"],
    };
    return [taken(claim, String(config.server), `"${holder.name}"`)];
  });
}

/** A server has one site that answers whatever the name. */
function checkBareSite(config: Entry, platform: Around): Problem[] {
  const { name, server } = config;
  if (server === undefined || platform.rootDomain !== undefined) return [];
  const [first, ...later] = sharing(config, platform).filter(
    (it) => hasSite(it) && mainDomains(domainsOf(it, { environment: "" }), it).length === 0,
  );
  return later.some((other) => other.name === name) ? [taken(BARE_SITE, server, `"${first?.name}"`)] : [];
}

export const docker: BuiltInType<typeof dockerEntrySchema> = {
  type: "docker",
  schema: dockerEntrySchema,
  keepsData: ({ stateless }) => !stateless,
  offers(config) {
    const variables = Object.keys(linkVariables(slotFor(config), config, "", ""));
    return config.endpoints.length > 0 ? [{ kind: "service", variables }] : [];
  },
  steps: {
    JobDrain: () => (require("./jobs/provider") as typeof import("./jobs/provider")).provider,
    ReleaseCommand: () => (require("./command-provider") as typeof import("./command-provider")).provider,
  },
  shares: ({ from }) => from,
  certificates(config, site) {
    if (!hasSite(config)) return [];
    const shared = domainsOf(config, site).map(({ name }) => name);
    if (config.server !== undefined) return shared;
    return serverDomains(config, site).flatMap((own) => [...new Set(own ? [...shared, own] : shared)]);
  },
  check: (config, platform) => [
    ...checkSource(config, platform),
    ...checkBareSite(config, platform),
    ...checkTakenPorts(config, platform),
    ...checkPublicPorts(slotFor(config), config.endpoints),
  ],
  build(name, { type, enabled, from, ...config }, { group, links, service, releaseCommands }, opts) {
    const { DockerService } = require("./service") as typeof import("./service");
    const source = from === undefined ? undefined : (service(from) as Docker);
    return new DockerService(
      name,
      { ...config, group: group(), links: links(), from: source, releaseAfter: releaseCommands },
      opts,
    );
  },
};
