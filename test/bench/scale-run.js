// node scale-run.js FILE: loads and declares a config under Pulumi's mocks, and prints what that cost as JSON.
// V8's sampling profilers tell Croft's own share from the SDK's.
const { Session } = require("node:inspector/promises");
const pulumi = require("@pulumi/pulumi");
const { loadConfig, Platform, speedUpSdk } = require("../../dist/components");

speedUpSdk();

const MIB = 2 ** 20;
const SDK = /node_modules\/(@pulumi|@grpc|google-protobuf)\//;

/** Adds up the weights under Croft's code and its libraries. Node's own functions count with their caller. */
function ownShare(node, childrenOf, weightOf, inherited = false) {
  const { url } = node.callFrame;
  const own = url === "" || url.startsWith("node:") ? inherited : !SDK.test(url);
  const below = childrenOf(node).map((child) => ownShare(child, childrenOf, weightOf, own));
  return below.reduce((sum, weight) => sum + weight, own ? weightOf(node) : 0);
}

function ownSeconds({ nodes, samples, timeDeltas }) {
  const byId = new Map(nodes.map((node) => [node.id, { ...node, seconds: 0 }]));
  for (const [index, id] of samples.entries()) byId.get(id).seconds += timeDeltas[index] / 1e6;
  const childrenOf = ({ children = [] }) => children.map((id) => byId.get(id));
  return ownShare(byId.get(nodes[0].id), childrenOf, ({ seconds }) => seconds);
}

const ownMib = ({ head }) =>
  ownShare(
    head,
    ({ children }) => children,
    ({ selfSize }) => selfSize / MIB,
  );

async function main(file) {
  let resources = 0;
  const newResource = ({ inputs }) => ({ id: String(++resources), state: inputs });
  await pulumi.runtime.setMocks({ newResource, call: ({ inputs }) => inputs }, "bench", "test", true, "organization");
  const session = new Session();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.start");
  await session.post("HeapProfiler.startSampling");

  const start = performance.now();
  new Platform("platform", loadConfig(file, { environment: "test" }));
  // The heap is fullest now, when all is declared and nothing is registered.
  const heap = session.post("HeapProfiler.stopSampling");
  await pulumi.runtime.waitForRPCs();
  const whole = { seconds: (performance.now() - start) / 1000, mib: process.resourceUsage().maxRSS / 1024 };
  const cpu = await session.post("Profiler.stop");
  const own = { seconds: ownSeconds(cpu.profile), mib: ownMib((await heap).profile) };
  console.log(JSON.stringify({ resources, own, whole }));
}

void main(process.argv[2]);
