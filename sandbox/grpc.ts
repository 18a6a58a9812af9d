import { createRequire } from "node:module";
import type * as Grpc from "@grpc/grpc-js";

/** The SDK's own copy, which its generated service definitions are made for. */
export const grpc = createRequire(require.resolve("@pulumi/pulumi/package.json"))("@grpc/grpc-js") as typeof Grpc;

export const CHANNEL_OPTIONS = { "grpc.max_receive_message_length": 400 * 1024 * 1024 };

/** Serves on a free loopback port, and returns the port. */
export function listen(service: object, implementation: Grpc.UntypedServiceImplementation): Promise<number> {
  const server = new grpc.Server(CHANNEL_OPTIONS);
  server.addService(service as Grpc.ServiceDefinition, implementation);
  return new Promise((resolve, reject) => {
    server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) =>
      error ? reject(error) : resolve(port),
    );
  });
}
