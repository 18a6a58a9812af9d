// A policy pack reads its stack's name and config from variables as it loads, but the engine tells them only to a
// pack that is already serving. This proxy serves in the pack's place, and starts it once they are known.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { createInterface } from "node:readline";
import type { Client, handleUnaryCall, ServiceDefinition } from "@grpc/grpc-js";
import { AnalyzerService } from "@pulumi/pulumi/proto/analyzer_grpc_pb";
import * as proto from "@pulumi/pulumi/proto/analyzer_pb";
import { CHANNEL_OPTIONS, grpc, listen } from "../grpc";

type Start = (env: NodeJS.ProcessEnv) => ChildProcessWithoutNullStreams;

function stackEnv(stack: proto.AnalyzerStackConfigureRequest): NodeJS.ProcessEnv {
  return {
    PULUMI_NODEJS_ORGANIZATION: stack.getOrganization(),
    PULUMI_NODEJS_PROJECT: stack.getProject(),
    PULUMI_NODEJS_STACK: stack.getStack(),
    PULUMI_NODEJS_DRY_RUN: String(stack.getDryRun()),
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(stack.getConfigMap().toArray())),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(stack.getConfigSecretKeysList()),
  };
}

/** A pack's first line is its port. Every other line is output. */
function connect(pack: ChildProcessWithoutNullStreams, output: (data: Buffer) => void): Promise<Client> {
  return new Promise((resolve, reject) => {
    let connected = false;
    createInterface(pack.stdout).on("line", (line) => {
      if (connected || !/^\d+$/.test(line)) return output(Buffer.from(`${line}\n`));
      connected = true;
      resolve(new grpc.Client(`127.0.0.1:${line}`, grpc.credentials.createInsecure(), CHANNEL_OPTIONS));
    });
    pack.on("close", (code) => reject(new Error(`the policy pack exited with status ${code} before it served`)));
  });
}

/** Returns the port for the engine. */
export function proxyPolicyPack(start: Start, output: (data: Buffer) => void): Promise<number> {
  let pack: Promise<Client> | undefined;
  const started = (env: NodeJS.ProcessEnv = {}) => (pack ??= connect(start(env), output));
  const handlers: Record<string, handleUnaryCall<unknown, unknown>> = {};
  for (const [name, method] of Object.entries(AnalyzerService as unknown as ServiceDefinition)) {
    handlers[name] = ({ request }, done) => {
      const stack = request instanceof proto.AnalyzerStackConfigureRequest ? stackEnv(request) : undefined;
      started(stack).then(
        (client) =>
          client.makeUnaryRequest(method.path, method.requestSerialize, method.responseDeserialize, request, done),
        done,
      );
    };
  }
  handlers.handshake = (_, done) => done(null, new proto.AnalyzerHandshakeResponse());
  return listen(AnalyzerService, handlers);
}
