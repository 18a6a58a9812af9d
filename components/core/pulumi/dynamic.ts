import * as pulumi from "@pulumi/pulumi";

/**
 * A resource served by one of the providers in `components/providers.ts`.
 *
 * Pulumi keeps a dynamic provider's code in state, and runs that copy on refresh and destroy. This code is a fixed line
 * that loads the installed package, so state holds no logic and no path, and reads the same under every SDK version.
 * Declare a subclass's outputs with `declare`, and list those that are no inputs in `props` as undefined.
 */
export abstract class DynamicResource extends pulumi.CustomResource {
  protected constructor(type: string, name: string, props: pulumi.Inputs, opts: pulumi.CustomResourceOptions) {
    const load = `require("module").createRequire(process.cwd() + "/")("pulumi-croft/provider").load`;
    const __provider = `exports.handler = () => ${load}(${JSON.stringify(type)});`;
    super(`pulumi-nodejs:dynamic/croft:${type}`, name, { ...props, __provider }, opts);
  }
}
