// The components of a config's `externalDatabases` and `databaseSecrets`.
import type { Placement } from "../../core/pulumi/placement";
import type { Service } from "../contract";
import type { PostgresqlService } from "../postgresql/service";
import { ExternalDatabase } from "./external";
import type { DatabaseSecretEntry, ExternalDatabaseEntry } from "./schema";
import type { DatabaseSecret, DatabaseSecretArgs } from "./secret";

export function declareExternalDatabases(
  entries: readonly ExternalDatabaseEntry[],
  place: Placement,
): Record<string, ExternalDatabase> {
  const opts = { parent: place.opts.parent };
  return Object.fromEntries(
    entries.map(({ name, ...args }) => [name, new ExternalDatabase(place.name({ name }), args, opts)]),
  );
}

export function declareDatabaseSecrets(
  entries: readonly DatabaseSecretEntry[],
  place: Placement,
  services: Record<string, Service>,
): Record<string, DatabaseSecret> {
  return Object.fromEntries(
    entries.map((entry) => {
      // It loads the PostgreSQL service, which a platform with no such entry can do without.
      const { DatabaseSecret } = require("./secret") as typeof import("./secret");
      const args = { ...place.args(entry), service: services[entry.service] as PostgresqlService };
      return [place.key(entry), new DatabaseSecret(place.name(entry), args as DatabaseSecretArgs, place.opts)];
    }),
  );
}
