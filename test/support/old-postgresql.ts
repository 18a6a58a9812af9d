// A second major version for a guest, whose packages are Debian's alone: conda-forge's build, as a local package.
import fs from "node:fs";
import path from "node:path";
import { guestFolder } from "../../sandbox/boot/guest-files";
import { exec, type guest, sandboxEnv } from "./system";

export const OLD_MAJOR = 16;
const HOME = `/opt/postgresql-${OLD_MAJOR}`;

/** This build cannot tell systemd that it is ready. */
const SERVER = `#!/bin/bash
if [[ $NOTIFY_SOCKET ]]; then
  (until ${HOME}/bin/pg_isready --quiet --host /run/postgresql; do sleep 0.1; done; systemd-notify --ready) &
fi
exec ${HOME}/bin/postgres "$@"
`;

const INSTALL = `
mkdir -p /tmp/package/{DEBIAN,usr/lib/postgresql/${OLD_MAJOR}/bin,etc/systemd/system/croft-postgresql.service.d}
cd /tmp/package
printf 'Package: postgresql-${OLD_MAJOR}\\nVersion: 1\\nArchitecture: all\\nMaintainer: test\\nDescription: test\\n' >DEBIAN/control
printf '[Service]\\nNotifyAccess=all\\n' >etc/systemd/system/croft-postgresql.service.d/notify.conf
ln -s ${HOME}/bin/{pg_*,psql,initdb,vacuumdb} usr/lib/postgresql/${OLD_MAJOR}/bin/
cat | install /dev/stdin usr/lib/postgresql/${OLD_MAJOR}/bin/postgres
dpkg-deb --build . /tmp/package.deb
dpkg --install /tmp/package.deb
systemctl daemon-reload
`;

export async function installOldPostgresql(host: ReturnType<typeof guest>): Promise<void> {
  // run-booted.js has fetched it.
  const prefix = fs.realpathSync(String(process.env.CROFT_TEST_OLD_POSTGRESQL));
  const inGuest = path.join(guestFolder(sandboxEnv.CROFT_SANDBOX_DIR, host.server().id), "docker");
  // That folder is bound into the guest, so it is the way in for files.
  await exec(["cp", "--archive", prefix, path.join(inGuest, "postgresql")]);
  // The installer has written its own folder into the programs. Slashes pad the new one to the same length.
  for (const program of ["postgres", "initdb", "pg_ctl"]) {
    const file = path.join(inGuest, "postgresql/bin", program);
    const moved = fs.readFileSync(file, "latin1").replaceAll(prefix, HOME.padStart(prefix.length, "/"));
    fs.writeFileSync(file, moved, "latin1");
  }
  await host.sh(`mv /var/lib/docker/postgresql ${HOME}; chmod -R a+rX ${HOME}; ${INSTALL}`, { input: SERVER });
}
