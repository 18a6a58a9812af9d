// Croft's package, made outside the checkout, whose build other tests are using.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const checkout = path.resolve(__dirname, "../..");

/** Runs a command as a user would, without the variables of the npm that started the tests. Returns what it printed. */
function run(cwd, [program, ...args], PATH = process.env.PATH) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_|^NODE$/.test(name)));
  const quiet = { npm_config_audit: "false", npm_config_fund: "false", npm_config_update_notifier: "false" };
  try {
    // A stack's exported state is larger than Node's default buffer of 1 MiB.
    const output = { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 };
    return execFileSync(program, args, { cwd, env: { ...env, ...quiet, PATH }, ...output });
  } catch (error) {
    throw new Error(`${program} ${args.join(" ")} failed:\n${error.stdout}${error.stderr}`);
  }
}

/** Copies the working tree as it is, less what git ignores. */
function copyCheckout(folder) {
  const files = run(checkout, ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]).split("\0");
  for (const file of files.filter((file) => file && fs.existsSync(path.join(checkout, file)))) {
    fs.cpSync(path.join(checkout, file), path.join(folder, file));
  }
}

/** Builds and packs the sources in a folder, and returns the tarball's path. */
const pack = (folder) => path.join(folder, run(folder, ["npm", "pack", "--silent"]).trim().split("\n").at(-1));

/** The same for a copy of the checkout, which borrows the checkout's dependencies. */
function packCopy(folder) {
  fs.symlinkSync(path.join(checkout, "node_modules"), path.join(folder, "node_modules"));
  return pack(folder);
}

module.exports = { checkout, run, copyCheckout, pack, packCopy };
