// Preloaded into the Node processes of a test's Pulumi runs, which all find and compile the same modules. This keeps both
// results for the sandbox's next process with that entry point. Node 20 has no compile cache of its own.
const { hash } = require("node:crypto");
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const v8 = require("node:v8");
const vm = require("node:vm");

// These processes end before an optimizing compiler or more threads would pay off. The CLI is the exception, because it runs
// scrypt in JavaScript for a recovery kit.
const FLAGS = ["--no-opt", "--no-parallel-scavenge", "--semi-space-growth-factor=8"];
if (!/croft(\.js)?$/.test(process.argv[1])) for (const flag of FLAGS) v8.setFlagsFromString(flag);

/** Its files stay in place during a run. Those of a test's project do not. */
const CHECKOUT = path.resolve(__dirname, "../..") + path.sep;
/** A script that is compiled here can have no `#!` line, and cannot import an ES module. */
const UNFIT = /^#!|[^{] import\(/;

// The sandbox starts several of the SDK's entry points through one script, which is told their name.
const entry = [process.version, ...process.execArgv, process.argv[1], /^[a-z-]*$/.exec(process.argv[2])];
const file = path.join(process.env.CROFT_TEST_WARM, hash("sha1", entry.join()));
const [paths, code] = fs.existsSync(file) ? v8.deserialize(fs.readFileSync(file)) : [new Map(), new Map()];
const unsaved = new Map();

const resolve = Module._resolveFilename;
Module._resolveFilename = function (...args) {
  const [request, parent, , options] = args;
  if (options || !parent?.filename?.startsWith(CHECKOUT) || path.isAbsolute(request)) return resolve.apply(this, args);
  const key = `${parent.path}\0${request}`;
  if (!paths.has(key)) paths.set(key, resolve.apply(this, args));
  return paths.get(key);
};

const compile = Module.prototype._compile;
Module.prototype._compile = function (source, filename, format) {
  if (format === "module" || !filename.startsWith(CHECKOUT) || UNFIT.test(source))
    return compile.call(this, source, filename, format);
  const key = hash("sha1", filename + source);
  const script = new vm.Script(Module.wrap(source), { filename, cachedData: code.get(key) });
  if (script.cachedDataRejected !== false) unsaved.set(key, script);
  this.body = script.runInThisContext();
  // Node itself supplies `require` and the other arguments.
  return compile.call(this, "return module.body.apply(this, arguments)", filename, format);
};

function save() {
  if (unsaved.size === 0) return;
  for (const [key, script] of unsaved) code.set(key, script.createCachedData());
  unsaved.clear();
  fs.writeFileSync(`${file}.${process.pid}`, v8.serialize([paths, code]));
  fs.renameSync(`${file}.${process.pid}`, file);
}

// A later save has more of the functions in it, but the engine ends a plugin with SIGKILL.
setInterval(save, 400).unref();
process.on("exit", save);
