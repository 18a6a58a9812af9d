/** Solidblocks' types that Croft does not have, each with what to do instead. */
export const LACKING: ReadonlyMap<unknown, string> = new Map([
  ["github_runner", "remove the entry, or run a runner's image as a docker service"],
  ["github", "remove the entry, which serves only github_runner"],
  ["protonpass", "use pass, or remove the entry to keep secrets in Pulumi's state"],
]);
