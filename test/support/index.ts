/**
 * The harness of the engine tests. One sandbox serves the whole jest run, with the official plugins that are installed
 * when CROFT_TEST_OFFICIAL=1. CROFT_TEST_KEEP=1 keeps its folder, and the projects in it, for a look afterwards.
 *
 *     const namespace = await createNamespace();
 *     const project = createProject({
 *       program: `const croft = require("pulumi-croft"); exports.size = Number(process.env.SIZE);`,
 *       files: { "cloud.yaml": "name: acme" },
 *     });
 *     const { status, output, steps } = await project.up({ env: { SIZE: "2" } });  // throws unless it exits 0
 *     const failed = await project.preview({ mayFail: true });                     // also refresh, destroy, run
 *     changes(steps);                 // ["create web-secret", "replace db"]: sorted, with no `same` and no reads
 *     project.write({ "index.js": "..." });
 *     await killUp(project, 12);      // kill -9 of an `up` and its plugins, at its 12th event; also `startUp`
 *     project.stateText();            // the state file as it is on disk
 *     await project.resources();      // decrypted, as is `await project.outputs()`
 *     await getObject("v1", "Secret", namespace, "db");  // undefined if absent; also `kube`, `kubectl`, `secretData`
 *
 * `sandboxEnv` holds the CROFT_SANDBOX_* variables, and `exec` runs any command in it. They are not in `process.env`.
 * `findTools("garage")` returns a program's path and installs it if need be; `freePorts` finds ports for it.
 */
export { findPrograms, findTools } from "../../sandbox/tools";
export { freePorts } from "../../sandbox/world/state";
export * from "./cluster";
export * from "./exec";
export * from "./kill";
export * from "./project";
