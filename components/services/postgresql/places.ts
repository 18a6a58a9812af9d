// Where PostgreSQL is in a slot.
import { nameIn, portIn, type Slot, slotOf } from "../../hosts/slot";

export const DEFAULT_PORT = 5432;

export function postgresqlPlaces(slot: Slot) {
  return {
    unit: nameIn(slot, "postgresql.service"),
    port: portIn(slot, DEFAULT_PORT),
    settings: `${slot.settings}/postgresql.env`,
    config: `${slot.settings}/postgresql`,
    clusters: `${slot.data}/postgresql`,
    sockets: `/run/postgresql${slot.suffix}`,
    /** The server's own copy of the key, as only root can read the one that is delivered. */
    key: `/run/${nameIn(slot, "postgresql")}/server.key`,
    /** What the server starts with: the settings that suit its size, and then postgresql.conf. */
    sized: `/run/${nameIn(slot, "postgresql")}/sized.conf`,
    streamUnit: nameIn(slot, "wal-stream.service"),
    stream: `${slot.backups}/wal-stream`,
    spool: `/var/spool/pgbackrest${slot.suffix}`,
    /** With no suffix, this is where pgBackRest looks by itself. */
    pgbackrest: `/etc/pgbackrest/pgbackrest${slot.suffix}.conf`,
  };
}

/** The Unix socket of the server that a step acts on. */
export function socketOf(target: { slot?: Slot }): string {
  const { sockets, port } = postgresqlPlaces(slotOf(target));
  return `${sockets}/.s.PGSQL.${port}`;
}
