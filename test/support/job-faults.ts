// Kills a job on a guest halfway, as a crash of the process would.
import type { guest } from "./system";

type Guest = ReturnType<typeof guest>;

/** It stands before the real program in a job's PATH. The processes that it ends are its own ancestors. */
const SHIM = `#!/bin/bash
if [[ -f /run/kill-at && "\${0##*/} $*" =~ $(</run/kill-at) ]]; then
  rm /run/kill-at
  for ((pid = PPID; pid > 1; pid = $(awk '/^PPid/ { print $2 }' /proc/$pid/status))); do
    [[ $(tr '\\0' ' ' </proc/$pid/cmdline) != 'bash job.sh ' ]] || job="$pid $job"
  done
  kill -9 $job
  exit 1
fi
exec "/usr/bin/\${0##*/}" "$@"
`;

/** The next job is killed just before an `mv`, `ln` or `systemctl` whose words match. Returns whether that has happened. */
export async function killJobAt(host: Guest, words: string): Promise<() => Promise<boolean>> {
  await host.sh("cd /usr/local/bin; tee mv ln systemctl >/dev/null; chmod +x mv ln systemctl", { input: SHIM });
  await host.sh("cat >/run/kill-at", { input: words });
  return async () => (await host.sh("rm /usr/local/bin/{mv,ln,systemctl}; ls /run/kill-at 2>/dev/null || true")) === "";
}
