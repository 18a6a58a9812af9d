// npm run test:system [-- [NAME...] [-t TEST]]: runs each system test file, or those whose name has one of these words,
// in a booted sandbox of its own.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { text } = require("node:stream/consumers");
const { parseArgs } = require("node:util");

const AT_ONCE = Number(process.env.CROFT_TEST_SANDBOXES ?? 2);
/** These begin first, so that none of them is left to run alone at the end. */
const LONGEST = [
  "upgrade",
  "gapless",
  "sharing",
  "recovery",
  "product",
  "drills",
  "keys",
  "alerts",
  "scans",
  "faults",
  "moves",
  "postgresql",
  "releases",
  "hosts",
  "shared-commands",
  "dumps",
  "shortages",
  "platform",
  "moving-in",
  "apps",
  "smoke",
  "tutorial",
];

const { values, positionals } = parseArgs({ options: { t: { type: "string" } }, allowPositionals: true });
const all = fs
  .readdirSync(path.join(__dirname, "../system"))
  .flatMap((file) => /^(.*)\.test\.ts$/.exec(file)?.[1] ?? []);
const waiting = [...new Set([...LONGEST, ...all])].filter(
  (name) => positionals.length === 0 || positionals.some((word) => name.includes(word)),
);
const alone = waiting.length === 1;
const results = [];
const running = new Set();

async function run(name) {
  const start = performance.now();
  const args = [require.resolve("./run-booted"), name, ...(values.t ? ["-t", values.t] : [])];
  // Linux shares the processor out by session, and each service on a guest has one. In a common session, the tests' own
  // commands would wait behind all of those.
  const options = alone ? { stdio: "inherit" } : { stdio: ["ignore", "pipe", "pipe"], detached: true };
  const child = spawn(process.execPath, args, options);
  running.add(child);
  // Side by side, each file's output is held back until it has ended.
  const streams = alone ? [] : [child.stdout, child.stderr];
  const [[status], ...output] = await Promise.all([once(child, "exit"), ...streams.map(text)]);
  running.delete(child);
  process.stderr.write(output.join(""));
  const seconds = String(Math.round((performance.now() - start) / 1000)).padStart(5);
  results.push(`${status === 0 ? "passed" : "FAILED"} ${seconds} s  ${name}`);
  if (status !== 0) process.exitCode = 1;
}

async function lane() {
  while (waiting.length > 0) await run(waiting.shift());
}

function interrupt(signal) {
  waiting.length = 0;
  for (const child of running) process.kill(-child.pid, signal);
}

if (!alone) for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, interrupt);
if (waiting.length === 0) throw new Error(`No system test has such a name. There are: ${all.join(", ")}.`);
void Promise.all(Array.from({ length: AT_ONCE }, lane)).then(() => console.error(`\n${results.join("\n")}`));
