// In a unit test, Pulumi's mocks take the place of the engine and of every provider. The usual ones answer with a
// resource's inputs, and so leave out all that a provider would have added.
import * as pulumi from "@pulumi/pulumi";

/** Whether the program runs under `pulumi.runtime.setMocks`. `hasEngine` is false under the Automation API too. */
export const isMocked = (): boolean => pulumi.runtime.getEngine() === undefined;

/** An output that a provider fills in. Under mocks that leave it out, and never in a deployment, it is `placeholder`. */
export function provided<T>(output: pulumi.Output<T>, placeholder: NoInfer<T>): pulumi.Output<T> {
  return isMocked() ? output.apply((value): T => value ?? placeholder) : output;
}
