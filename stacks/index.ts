import * as pulumi from "@pulumi/pulumi";
import { loadConfig, Platform, type PlatformSummary } from "../components";

// The SDK formats a stack trace for each of its promises, and its source maps make that slow. This is a program's
// choice to make, and so the library leaves it alone.
Reflect.deleteProperty(Error, "prepareStackTrace");

// Pulumi runs the program in the folder of its `main`, which is this one.
const file = new pulumi.Config().get("file") ?? "cloud.yaml";
const platform = new Platform("platform", loadConfig(file, { environment: pulumi.getStack() }));

export const summary: pulumi.Output<PlatformSummary> = platform.summary;
export const credentials: Platform["credentials"] = platform.credentials;
