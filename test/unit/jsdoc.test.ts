import path from "node:path";
import { checkout } from "../support/exec";
import { readArguments } from "../support/undocumented";

test("every public argument has a description", () => {
  const { all, undocumented } = readArguments(path.join(checkout, "components/index.ts"));
  expect(undocumented).toEqual([]);
  expect(all).toEqual(
    expect.arrayContaining([
      "DockerServiceArgs.hosts.jumpHost.hostKey",
      "DockerServiceArgs.transform.server",
      "PlatformArgs.scans.runs[].exposureOf",
      "DockerServiceArgs.links[].to",
      "PlatformArgs.scans.coordinator.tolerations[].effect",
      "LoadOptions.variables",
    ]),
  );
});
