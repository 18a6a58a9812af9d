// The Node.js language host, for a CLI that comes without one. A call that is left out here answers "unimplemented",
// and the engine then falls back to an older call or does without.
import { spawn } from "node:child_process";
import type { sendUnaryData, ServerUnaryCall, ServerWritableStream } from "@grpc/grpc-js";
import { LanguageRuntimeService } from "@pulumi/pulumi/proto/language_grpc_pb";
import * as proto from "@pulumi/pulumi/proto/language_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { listen } from "../grpc";
import { sdkCommand } from "./sdk";

/** The SDK's exit status for a failure that it has already shown. */
const ALREADY_REPORTED = 32;
const engine = process.argv.at(-1) ?? "";

interface RuntimeOptions {
  typescript?: boolean;
  tsconfig?: string;
  nodeargs?: string;
}

/** What `runtime.options` of the project file ask of Node. */
function nodeSettings(info?: proto.ProgramInfo): { args: string[]; env: NodeJS.ProcessEnv } {
  const { typescript = true, tsconfig, nodeargs = "" } = (info?.getOptions()?.toJavaScript() ?? {}) as RuntimeOptions;
  const words = nodeargs.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
  return {
    args: words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2")),
    env: { PULUMI_NODEJS_TYPESCRIPT: typescript ? "true" : undefined, PULUMI_NODEJS_TSCONFIG_PATH: tsconfig },
  };
}

function startProgram(request: proto.RunRequest) {
  const info = request.getInfo();
  const folder = info?.getProgramDirectory() || request.getPwd();
  const flags = {
    monitor: request.getMonitorAddress(),
    engine,
    organization: request.getOrganization(),
    project: request.getProject(),
    "root-directory": info?.getRootDirectory(),
    stack: request.getStack(),
    pwd: folder,
    parallel: request.getParallel(),
  };
  const node = nodeSettings(info);
  const args = [
    ...node.args,
    sdkCommand("run", folder),
    ...(request.getDryrun() ? ["--dry-run"] : []),
    ...Object.entries(flags).flatMap(([name, value]) => (value ? [`--${name}=${value}`] : [])),
    info?.getEntryPoint() || request.getProgram() || ".",
    ...request.getArgsList(),
  ];
  const env = {
    ...process.env,
    ...node.env,
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(request.getConfigMap().toArray())),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
  };
  return spawn(process.execPath, args, { cwd: folder, env, stdio: ["ignore", "inherit", "inherit"] });
}

function run({ request }: ServerUnaryCall<proto.RunRequest, unknown>, done: sendUnaryData<proto.RunResponse>): void {
  const response = new proto.RunResponse();
  const fail = (error: Error) => done(null, response.setError(error.message));
  try {
    startProgram(request)
      .on("error", fail)
      .on("exit", (code, signal) => {
        if (code === 0 || code === ALREADY_REPORTED) done(null, response.setBail(code !== 0));
        else fail(new Error(`Program exited with non-zero exit code: ${code ?? signal}`));
      });
  } catch (error) {
    fail(error as Error);
  }
}

/** Newer CLIs start policy packs through the language host. */
function runPlugin(call: ServerWritableStream<proto.RunPluginRequest, proto.RunPluginResponse>): void {
  const { request } = call;
  const folder = request.getInfo()?.getProgramDirectory() ?? request.getPwd();
  const node = nodeSettings(request.getInfo());
  const given = request.getEnvList().map((entry) => /^([^=]*)=(.*)$/s.exec(entry)?.slice(1) ?? []);
  const stdout = (data: Buffer) => call.write(new proto.RunPluginResponse().setStdout(data));
  const stderr = (data: Buffer) => call.write(new proto.RunPluginResponse().setStderr(data));
  const exit = (code: number) => call.end(new proto.RunPluginResponse().setExitcode(code));

  async function servePack(): Promise<void> {
    if (request.getKind() !== "analyzer") {
      throw new Error(`The sandbox's language host runs no ${request.getKind()} plugin. Put a full Pulumi on PATH.`);
    }
    const args = [...node.args, sdkCommand("run-policy-pack", folder), ...request.getArgsList(), folder];
    const { proxyPolicyPack } = require("./policy-proxy") as typeof import("./policy-proxy");
    const port = await proxyPolicyPack((stackEnv) => {
      const env = { ...process.env, ...Object.fromEntries(given), ...node.env, ...stackEnv } as NodeJS.ProcessEnv;
      const pack = spawn(process.execPath, args, { cwd: folder, env });
      pack.stderr.on("data", stderr);
      pack.on("close", (code) => exit(code ?? 1));
      call.on("cancelled", () => pack.kill());
      return pack;
    }, stdout);
    stdout(Buffer.from(`${port}\n`));
  }
  servePack().catch((error: Error) => {
    stderr(Buffer.from(`${error.message}\n`));
    exit(1);
  });
}

const answer = (response: unknown) => (_: unknown, done: sendUnaryData<unknown>) => done(null, response);

void listen(LanguageRuntimeService, {
  handshake: answer(new proto.LanguageHandshakeResponse()),
  getPluginInfo: answer(new PluginInfo()),
  // The sandbox's plugins are all in place, and it downloads no other.
  getRequiredPlugins: answer(new proto.GetRequiredPluginsResponse()),
  getRequiredPackages: answer(new proto.GetRequiredPackagesResponse()),
  about: answer(new proto.AboutResponse().setExecutable(process.execPath).setVersion(process.version)),
  run,
  runPlugin,
}).then((port) => console.log(String(port)));
