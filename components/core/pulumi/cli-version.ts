import { execFile } from "node:child_process";

/** Before this release, retrying a replacement that had failed could corrupt the state. */
export const OLDEST_FIT_CLI = "3.131.0";

export function isTooOld(version: string): boolean {
  return version.localeCompare(OLDEST_FIT_CLI, "en", { numeric: true }) < 0;
}

/** The warning that the `pulumi` on PATH deserves, if any. The engine does not tell a program its version. */
export function oldCliWarning(): Promise<string | undefined> {
  const options = { env: { ...process.env, PULUMI_SKIP_UPDATE_CHECK: "true" }, timeout: 10_000 };
  return new Promise((resolve) => {
    execFile("pulumi", ["version"], options, (_error, stdout) => {
      const [version] = /\d+\.\d+\.\d+/.exec(stdout) ?? [];
      const warning = `Pulumi CLI ${version} can corrupt the state when a failed replacement is retried. Use ${OLDEST_FIT_CLI} or later for real stacks.`;
      resolve(version && isTooOld(version) ? warning : undefined);
    });
  });
}
