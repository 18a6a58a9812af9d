// @kubernetes/client-node's KubeConfig as one CommonJS file. Its hundreds of files would slow down each Pulumi run that has a cluster.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const modules = path.resolve(__dirname, "../../node_modules");
const { version } = JSON.parse(fs.readFileSync(path.join(modules, "@kubernetes/client-node/package.json"), "utf8"));
const bundle = path.join(modules, `.cache/kubeconfig-${version}.js`);

if (!fs.existsSync(bundle)) {
  const [entry, draft] = [path.join(modules, "@kubernetes/client-node/dist/config.js"), `${bundle}.${process.pid}`];
  const flags = ["--bundle", "--platform=node", "--log-level=error", `--outfile=${draft}`];
  execFileSync(path.join(modules, ".bin/esbuild"), [entry, ...flags]);
  fs.renameSync(draft, bundle);
}

module.exports = require(bundle);
