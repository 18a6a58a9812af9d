// Preloaded into the Node processes of a test's Pulumi runs. In case a closure is serialized, the SDK loads TypeScript and
// npm's Arborist into both the program and the dynamic provider, and starts V8's debugger. This puts that off until one is.
// It also loads the Kubernetes client from one file.
const Module = require("node:module");

const UNUSED = /^(\.\.\/\.\.\/typescript-shim|@npmcli\/arborist)$/;
/** As the SDK's entry points name it. The serializer starts the debugger too, when it first needs it. */
const DEBUGGER = "../../runtime/closure/v8Hooks";
const load = Module.prototype.require;

Module.prototype.require = function (name) {
  if (name === "@kubernetes/client-node") return require("./kubernetes-client");
  if (name === DEBUGGER) return { isInitializedAsync: async () => {} };
  if (!UNUSED.test(name) || !this.filename.includes("/@pulumi/pulumi/runtime/closure/")) return load.call(this, name);
  // The SDK copies a module that lacks this mark, and so would load it.
  return new Proxy({}, { get: (_, key) => key === "__esModule" || load.call(this, name)[key] });
};
