import { createRequire } from "node:module";
import { promisify } from "node:util";
import type * as Grpc from "@grpc/grpc-js";
import { answerProbes } from "./probe";

answerProbes();

/** Loads the very copy of a package that the SDK's generated code uses, wherever the package manager put it. */
export const requireFromSdk = createRequire(require.resolve("@pulumi/pulumi/package.json"));
export const grpc = requireFromSdk("@grpc/grpc-js") as typeof Grpc;

export const CHANNEL_OPTIONS = { "grpc.max_receive_message_length": 400 * 1024 * 1024 };

/** Serves on a free loopback port, and returns the port. */
export function listen(service: object, implementation: Grpc.UntypedServiceImplementation): Promise<number> {
  const server = new grpc.Server(CHANNEL_OPTIONS);
  server.addService(service as Grpc.ServiceDefinition, implementation);
  return promisify(server.bindAsync).call(server, "127.0.0.1:0", grpc.ServerCredentials.createInsecure());
}
