import { formatProblem } from "../../../components/core/errors";
import { withheldEntries } from "../../../components/services/backup/exposure";
import { readable } from "../../../components/hosts/ssh/output";
import { load, mistakes } from "../../support/files";

const keys = (name: string) => ({ accessKey: "id", secretKey: `\${secret:${name}}` });
const store = (name: string) => ({ host: "s3.example", credentials: keys(name) });
const config = ({ web = {}, top = {}, safe = {}, uploads = {}, main = {}, classes = [] as object[] }) =>
  JSON.stringify({
    ...{ name: "acme", rootDomain: "acme.example", ...top },
    providers: [{ type: "backup_local" }, { type: "backup_s3", bucket: "safe" }],
    services: [
      { type: "docker", name: "web", image: "app:1", ...web },
      { type: "s3", name: "garage", buckets: [{ name: "own" }] },
    ],
    s3: {
      secretClasses: classes,
      connections: [{ name: "main", ...store("main"), ...main }],
      buckets: [
        { name: "safe", connection: store("safe"), ...safe },
        { name: "uploads", connection: "main", ...uploads },
      ],
    },
  });
const problems = (parts: object) => mistakes(config(parts), { environment: "prod" }).map(formatProblem);
const copy = { name: "copy", keys: ["key"], templates: [{ name: "both", text: "{{key}} ${secret:safe}" }] };
const [linked, shared, cluster] = [{ links: ["uploads"] }, { connection: "main" }, { namespace: "acme" }];

test.each([
  { web: linked, top: cluster },
  { safe: shared },
  { safe: shared, web: linked, top: cluster, uploads: { credentials: keys("limited") } },
  { safe: shared, top: cluster, uploads: { publish: false } },
  { safe: { connection: "garage" }, web: { links: ["own"] } },
])("the backups' key stays on the hosts with %j", (parts) => expect(problems(parts)).toEqual([]));

test.each([
  [{ safe: shared, web: linked }, "links[0]: the link to bucket:uploads"],
  [{ web: { links: ["safe"] } }, "the link to bucket:safe"],
  [{ web: linked, uploads: { credentials: keys("safe") } }, "links[0]"],
  [{ web: linked, safe: { ...shared, credentials: keys("limited") } }, "links[0]"],
  [{ web: { ...linked, backup: { credentials: keys("main") } } }, "links[0]"],
  [{ web: linked, safe: { connection: "garage" }, uploads: { connection: "garage" } }, "links[0]"],
  [{ web: { links: ["own"] }, safe: { connection: "garage", bucketName: "own", mode: "reference" } }, "links[0]"],
  [{ web: linked, classes: [{ name: "c", ...keys("safe") }], main: { credentials: { secretClass: "c" } } }, "links[0]"],
  [{ web: { env: { URL: "s3://id:${secret:safe}@s3.example" } } }, "services[0].environmentVars.URL"],
  [{ top: { environmentVars: { KEY: "${secret:safe}" } } }, "environmentVars.KEY"],
  [{ top: { ...cluster, secrets: [copy] } }, "secrets[0].templates[0].text"],
  [{ top: { secrets: [copy] }, web: { links: ["copy"] } }, "secrets[0].templates[0].text"],
  [{ safe: shared, top: cluster }, 'the Secret of the bucket "uploads" would give pods'],
  [{ safe: { publish: true }, top: cluster }, 'the Secret of the bucket "safe"'],
  [{ safe: shared, top: cluster, uploads: { publish: false }, main: { publish: true } }, "s3.connections[0].publish"],
])("the backups' key would get out with %j", (parts, words) => {
  expect(problems(parts)).toEqual([expect.stringContaining(words)]);
  expect(problems(parts)[0]).toMatch(/a key that can delete the backups\n +fix: .*separate keys/);
});

test("the backups' bucket and its connection are not published", () => {
  const loaded = load(config({ safe: shared, top: cluster, uploads: { publish: false } }), { environment: "prod" });
  expect(withheldEntries(loaded as never)).toEqual({ buckets: ["safe"], connections: ["main"], classes: [] });
  const classed = config({ top: cluster, classes: [{ name: "c", ...keys("safe") }] });
  expect(withheldEntries(load(classed, { environment: "prod" }) as never).classes).toEqual(["c"]);
});

test.each([
  [{ command: ["serve", "--token=${secret:token}"] }, "command[1]"],
  [{ release: ["${secret:token}"] }, "release[0]"],
  [{ release: { command: ["migrate", "${secret:token}"] } }, "release.command[1]"],
])("a secret in %j is refused", (web, where) => {
  expect(problems({ web })).toEqual([expect.stringContaining(`${where}: holds a secret`)]);
});

describe("a failed release's log", () => {
  const entry = (MESSAGE: unknown, run = "a") =>
    `fact\tlog\tapp.service\t${JSON.stringify({ MESSAGE, _SYSTEMD_INVOCATION_ID: run })}`;
  const shown = (...lines: string[]) => readable(lines.join("\n"), ["hu?s=h"]).split("\n");

  test.each([
    '172.17.0.1 - - [30/Dec/2026:10:00:00 +0000] "GET /reset/PRIVATE HTTP/1.1" 500 0 "-" "curl" "192.0.2.7"',
    'Started POST "/login?next=PRIVATE" for 192.0.2.7',
    '  Parameters: {"email"=>"PRIVATE"}',
    '{"level":"error","request":{"method":"GET","uri":"/PRIVATE","headers":{"X-Key":["PRIVATE"]}}}',
    '{"url":"/PRIVATE","status":500}',
    "level=info method=GET path=/PRIVATE status=500",
    "Error: cannot render https://shop.example/cart?coupon=PRIVATE",
    "Cookie: session=PRIVATE",
    "  'x-api-key': 'PRIVATE',",
    "bad header authorization=Bearer PRIVATE",
    "[71] web.shop@shop STATEMENT:  INSERT INTO people\n\tVALUES ('PRIVATE')",
  ])("has nothing of %s", (lines) => {
    expect(shown(...lines.split("\n").map((line) => entry(line))).join()).not.toContain("PRIVATE");
  });

  test.each([
    "Error: connect ECONNREFUSED 10.0.4.2:5432",
    "    at Object.get (/app/server.js:12:3)",
    '[7] FATAL:  could not access file "absent": No such file or directory',
  ])("keeps %s", (line) => expect(shown(entry(line))).toContain(`  | ${line}`));

  test("has the cause first, one run's last lines with no secret, and the notices last", () => {
    const run = (id: string) => [...Array(40).keys()].map((number) => entry(`line ${number}`, id));
    const bytes = [...Buffer.from("\x1b[31mhu?s=h")];
    const lines = shown(
      "notice: Restored.",
      "It failed.",
      ...run("a"),
      ...run("b"),
      entry(bytes, "b"),
      entry("line 0", "c"),
      "Rolled back.",
    );
    expect([lines[0], ...lines.slice(-4)]).toEqual([
      "It failed.",
      "  | line 39",
      "  | \x1b[31m[secret]",
      "Rolled back.",
      "notice: Restored.",
    ]);
    expect(lines).toHaveLength(18);
  });
});
