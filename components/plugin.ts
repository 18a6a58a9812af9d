// `pulumi-croft/plugin`: what a plugin needs before its `build` runs. Unlike the package's index, it loads no Pulumi SDK.
export { hostShape } from "./hosts/schema";
export { slotFor } from "./hosts/slot";
export { template } from "./hosts/workload";
