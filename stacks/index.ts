import * as pulumi from "@pulumi/pulumi";
import { loadConfig, Platform, speedUpSdk } from "../components";

speedUpSdk();

// Pulumi runs the program in the folder of its `main`, which is this one.
const file = new pulumi.Config().get("file") ?? "cloud.yaml";
const platform = new Platform("platform", loadConfig(file, { environment: pulumi.getStack() }));

export const { urls, summary, credentials }: Platform["outputs"] = platform.outputs;
