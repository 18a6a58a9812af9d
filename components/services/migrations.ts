// Which services wait for which release commands.
import type { Registry, ServiceConfig } from "./contract";
import type { ResolvedLink } from "./links/lookup";

/**
 * Whether a service switches only after the release command of another. Among services with servers of their own, each
 * does. Where either is on a shared server, only one does that links to a database or bucket which the command may change.
 */
export function migrationOrder(
  registry: Registry,
  linksOf: (service: string) => readonly ResolvedLink[],
): (service: ServiceConfig, owner: ServiceConfig) => boolean {
  const storesOf = (service: ServiceConfig): string[] =>
    [service.name, registry.services.get(service.type)?.shares?.(service) ?? []]
      .flat()
      .flatMap((name) => linksOf(name))
      .flatMap(({ kind, id }) => (kind === "database" || kind === "bucket" ? [id] : []));
  return (service, owner) =>
    (service.server === undefined && owner.server === undefined) ||
    storesOf(service).some((id) => storesOf(owner).includes(id));
}
