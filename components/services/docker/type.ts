import { dangling } from "../../core/schema/suggest";
import { domainsOf } from "../../hosts/domains/names";
import { serverDomains } from "../../hosts/placement-rules";
import type { ServiceType } from "../contract";
import { SERVICE_VARIABLES } from "../links/variables";
import { dockerEntrySchema } from "./schema";
import type { DockerService as Docker } from "./service";

export const docker: ServiceType<typeof dockerEntrySchema> = {
  type: "docker",
  schema: dockerEntrySchema,
  offers: ({ endpoints }) => (endpoints.length > 0 ? [{ kind: "service", variables: SERVICE_VARIABLES }] : []),
  shares: ({ from }) => from,
  certificates(config, site) {
    if (config.endpoints.length === 0) return [];
    const shared = domainsOf(config, site).map(({ name }) => name);
    if (config.server !== undefined) return shared;
    return serverDomains(config, site).flatMap((own) => [...new Set(own ? [...shared, own] : shared)]);
  },
  check({ name, from }, { services = [] }) {
    if (from === undefined) return [];
    const others = services.filter((other) => other.type === "docker" && other.name !== name);
    const source = others.find((other) => other.name === from);
    if (!source && services.some((other) => other.name === from && other.type !== "docker")) {
      return [{ path: ["from"], message: `"${from}" is no docker service`, fix: "to use it, list it under links" }];
    }
    const names = others.map((other) => other.name);
    if (!source) return [dangling(["from"], "other docker service", from, names)];
    if (source.from === undefined) return [];
    return [
      { path: ["from"], message: `"${from}" has no image of its own`, fix: "name the service that has the image" },
    ];
  },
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
