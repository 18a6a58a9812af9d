import * as pulumi from "@pulumi/pulumi";
import { CroftError } from "../components/core/errors";

/**
 * What an output, or a structure with outputs in it, comes to. Secrets are in the clear. It fails where the output does,
 * and where the output is unknown, for which `apply` would wait for ever.
 *
 * @example assert.equal(await valueOf(web.url), "https://shop.example");
 */
export async function valueOf<T>(value: T): Promise<pulumi.Unwrap<T>> {
  const output = pulumi.output(value);
  let known: { value: pulumi.Unwrap<T> } | undefined;
  // Whether the result of an `apply` is a secret is settled once its function has run, or has been passed over.
  await pulumi.isSecret(output.apply((result) => void (known = { value: result })));
  if (known) return known.value;
  throw new CroftError(
    "This output is unknown, as in a preview of a resource that does not exist yet.\n" +
      "    fix: call setMocks with preview set to false, or give the output a value in the mocks",
  );
}
