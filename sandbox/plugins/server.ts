// Serves a Provider to the Pulumi engine. A plugin starts for every command, so this loads none of the SDK's index.
import type * as Grpc from "@grpc/grpc-js";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as pb from "@pulumi/pulumi/proto/provider_pb";
import type * as Anys from "google-protobuf/google/protobuf/any_pb";
import type * as Empties from "google-protobuf/google/protobuf/empty_pb";
import type { Struct } from "google-protobuf/google/protobuf/struct_pb";
import { messageOf } from "../../components/core/errors";
import { grpc, listen, requireFromSdk } from "../grpc";
import { PartialFailure } from "./provider";
import type { CheckRequest, CheckResult, DiffRequest, DiffResult, Existing, Provider, Resource } from "./provider";
import type { Props } from "./values";

const structs: { Struct: typeof Struct } = requireFromSdk("google-protobuf/google/protobuf/struct_pb");
const { Empty }: typeof Empties = requireFromSdk("google-protobuf/google/protobuf/empty_pb");

const decode = (struct: Struct | undefined): Props => (struct?.toJavaScript() ?? {}) as Props;
// The trip through JSON drops `undefined`, which a Struct cannot hold.
const encode = (props: Props): Struct => structs.Struct.fromJavaScript(JSON.parse(JSON.stringify(props)));

/** Older engines send only the URN: `urn:pulumi:STACK::PROJECT::PARENT$TYPE::NAME`. */
function resource(request: { getUrn(): string }): Resource {
  const [, , types = "", ...name] = request.getUrn().split("::");
  return { type: types.slice(types.lastIndexOf("$") + 1), name: name.join("::") };
}

function existing(request: { getUrn(): string; getId(): string }, olds?: Struct, oldInputs?: Struct): Existing {
  return { ...resource(request), id: request.getId(), olds: decode(olds), oldInputs: decode(oldInputs) };
}

const checkRequest = (request: pb.CheckRequest): CheckRequest => ({
  ...resource(request),
  olds: decode(request.getOlds()),
  news: decode(request.getNews()),
  randomSeed: request.getRandomseed_asU8(),
});

const diffRequest = (request: pb.DiffRequest | pb.UpdateRequest): DiffRequest => ({
  ...existing(request, request.getOlds(), request.getOldInputs()),
  news: decode(request.getNews()),
  ignoreChanges: request.getIgnorechangesList(),
});

function checkResponse({ inputs, failures = [] }: CheckResult): pb.CheckResponse {
  const response = new pb.CheckResponse().setInputs(encode(inputs));
  for (const { property = "", reason } of failures) response.addFailures().setProperty(property).setReason(reason);
  return response;
}

function diffResponse({ changes, deleteBeforeReplace = false }: DiffResult): pb.DiffResponse {
  const { Kind } = pb.PropertyDiff;
  const inPlace = { add: Kind.ADD, delete: Kind.DELETE, update: Kind.UPDATE };
  const replacing = { add: Kind.ADD_REPLACE, delete: Kind.DELETE_REPLACE, update: Kind.UPDATE_REPLACE };
  const roots = (list: DiffResult["changes"]) => [...new Set(list.map(({ path }) => path.replace(/[.[].*/s, "")))];
  const response = new pb.DiffResponse()
    .setChanges(changes.length > 0 ? pb.DiffResponse.DiffChanges.DIFF_SOME : pb.DiffResponse.DiffChanges.DIFF_NONE)
    .setDiffsList(roots(changes))
    .setReplacesList(roots(changes.filter((change) => change.replace)))
    .setDeletebeforereplace(deleteBeforeReplace)
    .setHasdetaileddiff(true);
  for (const { path, kind, replace } of changes) {
    response.getDetaileddiffMap().set(path, new pb.PropertyDiff().setKind((replace ? replacing : inPlace)[kind]));
  }
  return response;
}

function status(error: unknown): Partial<Grpc.StatusObject> {
  const details = messageOf(error);
  const metadata = new grpc.Metadata();
  if (error instanceof PartialFailure) {
    const { Any }: typeof Anys = requireFromSdk("google-protobuf/google/protobuf/any_pb");
    const { Status } = requireFromSdk("./proto/status_pb");
    const { id, outputs } = error.resource;
    const failed = new pb.ErrorResourceInitFailed().setId(id).setProperties(encode(outputs)).setReasonsList([details]);
    const packed = new Any();
    packed.pack(failed.serializeBinary(), "pulumirpc.ErrorResourceInitFailed");
    const rich = new Status().setCode(grpc.status.UNKNOWN).setMessage(details).setDetailsList([packed]);
    metadata.add("grpc-status-details-bin", Buffer.from(rich.serializeBinary()));
  }
  return { code: grpc.status.UNKNOWN, details, metadata };
}

function unary<Request>(answer: (request: Request) => Promise<unknown>): Grpc.handleUnaryCall<Request, unknown> {
  return (call, reply) => {
    answer(call.request).then(
      (response) => reply(null, response),
      (error: unknown) => reply(status(error)),
    );
  };
}

/** A method left out here is answered with "unimplemented", which the engine expects of optional ones. */
function methods(provider: Provider): Grpc.UntypedServiceImplementation {
  const cancellation = new AbortController();
  const operation = (request: { getTimeout(): number }) => ({
    timeoutSeconds: request.getTimeout() || undefined,
    signal: cancellation.signal,
  });
  return {
    getPluginInfo: unary(async () => new PluginInfo().setVersion(provider.version)),
    cancel: unary(async () => {
      cancellation.abort(new Error("the operation was cancelled"));
      return new Empty();
    }),
    checkConfig: unary(async (message: pb.CheckRequest) => {
      const request = checkRequest(message);
      return checkResponse((await provider.checkConfig?.(request)) ?? { inputs: request.news });
    }),
    diffConfig: unary(async (request: pb.DiffRequest) =>
      provider.diffConfig ? diffResponse(await provider.diffConfig(diffRequest(request))) : new pb.DiffResponse(),
    ),
    configure: unary(async (request: pb.ConfigureRequest) => {
      await provider.configure?.(decode(request.getArgs()));
      return new pb.ConfigureResponse().setAcceptsecrets(true).setSupportspreview(true);
    }),
    check: unary(async (request: pb.CheckRequest) => checkResponse(await provider.check(checkRequest(request)))),
    diff: unary(async (request: pb.DiffRequest) => diffResponse(await provider.diff(diffRequest(request)))),
    create: unary(async (message: pb.CreateRequest) => {
      const request = { ...resource(message), ...operation(message), preview: message.getPreview() };
      const { id, outputs } = await provider.create({ ...request, inputs: decode(message.getProperties()) });
      return new pb.CreateResponse().setId(id).setProperties(encode(outputs));
    }),
    update: unary(async (message: pb.UpdateRequest) => {
      const request = { ...diffRequest(message), ...operation(message), preview: message.getPreview() };
      return new pb.UpdateResponse().setProperties(encode(await provider.update(request)));
    }),
    read: unary(async (request: pb.ReadRequest) => {
      const found = await provider.read(existing(request, request.getProperties(), request.getInputs()));
      if (!found) return new pb.ReadResponse();
      const { id, outputs, inputs } = found;
      return new pb.ReadResponse().setId(id).setProperties(encode(outputs)).setInputs(encode(inputs));
    }),
    delete: unary(async (request: pb.DeleteRequest) => {
      const stored = existing(request, request.getProperties(), request.getOldInputs());
      await provider.delete({ ...stored, ...operation(request) });
      return new Empty();
    }),
    invoke: unary(async (request: pb.InvokeRequest) => {
      if (!provider.invoke) throw new Error(`the sandbox's stand-in has no function ${request.getTok()}`);
      const result = await provider.invoke(request.getTok(), decode(request.getArgs()));
      return new pb.InvokeResponse().setReturn(encode(result));
    }),
  };
}

/** The engine puts a plugin in a process group of its own, so a killed engine would leave it running for ever. */
function exitWithParent(): void {
  const parent = process.ppid;
  setInterval(() => process.ppid !== parent && process.exit(1), 1000).unref();
}

/** Listens on loopback and prints the port, which is how the engine finds a plugin that it started. */
export function serve(provider: Provider): void {
  void listen(ResourceProviderService, methods(provider)).then((port) => process.stdout.write(`${port}\n`));
  exitWithParent();
}
