import { runInThisContext } from "node:vm";

/** Loads an ES module with Node's own `require`. In users' unit tests, Jest's would be in its place, and that cannot. */
export function requireEsm<Module>(name: string): Module {
  const node = runInThisContext("process") as NodeJS.Process;
  return node.getBuiltinModule("module").createRequire(__filename)(name) as Module;
}
