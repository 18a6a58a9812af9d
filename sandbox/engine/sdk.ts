import { SandboxError } from "../errors";

/** The path of one of the SDK's entry points, in the copy that the program in `folder` uses. */
export function sdkCommand(name: string, folder: string): string {
  try {
    return require.resolve(`@pulumi/pulumi/cmd/${name}`, { paths: [folder] });
  } catch {
    throw new SandboxError(`@pulumi/pulumi is not installed for ${folder}. Run npm install there.`);
  }
}
