import { parse, stringify } from "yaml";
import { policiesOf } from "../../../policy/policies";
import { examples, examplesIn, pages, read, textsOf } from "../../support/docs";
import { load, mistakes } from "../../support/files";

// The modules that the example of a plugin requires, as a project would have them installed.
jest.mock("pulumi-croft/plugin", () => jest.requireActual("../../../components/plugin"), { virtual: true });

const KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";
const [plugin] = textsOf("docs/service-types.md", "js");
const files = {
  "iperf.js": plugin.replace(/(?<=require\(")(zod|@pulumi\/pulumi)(?=")/g, (id) => require.resolve(id)),
  "on-call.pub": KEY,
};

const web = { type: "docker", name: "web", image: "shop:1.4", endpoints: [{ containerPort: 8080 }] };
const base = { name: "acme", rootDomain: "acme.example", services: [web, { type: "s3", name: "store" }] };

/** The config that a fragment is checked in, by the word after "yaml". With none, it holds top-level keys. */
const CONFIGS: Record<string, (fragment: object) => object> = {
  top: (fragment) => ({ ...base, ...fragment }),
  service: (fragment) => ({ ...base, services: [{ ...web, ...fragment }] }),
  scan(fragment) {
    const config = parse(textsOf("docs/scans.md", "yaml")[0]) as { scans: { runs: object[] } };
    config.scans.runs.push({ name: "example", scanType: "nmap", parameters: ["203.0.113.7"], ...fragment });
    return config;
  },
};

// A pod's spec is no config. It is checked as code. A Compose file is another tool's config.
const configs = examplesIn("yaml").filter(({ partOf }) => partOf !== "pod" && partOf !== "compose");

test.each(configs)("the config at $where is valid", ({ text, partOf = "top" }) => {
  expect(Object.keys(CONFIGS)).toContain(partOf);
  const filled = text.replace(/\$\{env:\w+\}/g, "set").replaceAll("ssh-ed25519 AAAA...", KEY);
  const whole = partOf === "top" && /^name: /m.test(text);
  const config = whole ? filled : stringify(CONFIGS[partOf](parse(filled) as object));
  for (const environment of [undefined, "dev", "prod"])
    expect(load(config, { environment, files }).warnings).toEqual([]);
});

test.each(examplesIn("json"))("the policies' settings at $where exist", ({ text }) => {
  const policies = policiesOf("strict");
  for (const [name, value] of Object.entries(JSON.parse(text) as Record<string, string | object>)) {
    expect(policies.map((policy) => policy.name)).toContain(name);
    const settings = policies.find((policy) => policy.name === name)?.configSchema?.properties ?? {};
    const { enforcementLevel = "mandatory", ...given }: { enforcementLevel?: string } =
      typeof value === "string" ? { enforcementLevel: value } : value;
    expect(["advisory", "mandatory", "remediate", "disabled"]).toContain(enforcementLevel);
    expect(Object.keys(settings)).toEqual(expect.arrayContaining(Object.keys(given)));
  }
});

test.each([
  ["type: pass", "type: protonpass", "is a Solidblocks type"],
  ["use_floating_ip: false", "use_floating_ip: true", "floating IPs are not supported"],
  ["data_size", "disk_size", "unknown key"],
  ["MAIL_TOKEN", "DATABASE_HOST", "DATABASE_HOST"],
  ["name: loans", `name: ${"l".repeat(58)}`, "57"],
])("the Solidblocks file is refused if `%s` becomes `%s`", (from, to, message) => {
  const [text] = textsOf("docs/solidblocks.md", "yaml");
  expect(mistakes(text.replace(from, to))[0]?.message).toContain(message);
});

test("every block is in a language that a test checks, or is no example", () => {
  const checked = ["yaml", "json", "ts", "js", "sh"];
  const shown = ["text", "ini", "mermaid"];
  expect(examples.filter(({ language }) => ![...checked, ...shown].includes(language))).toEqual([]);
  const fences = pages.flatMap((page) => read(page).match(/^[ >]*(```|~~~)/gm) ?? []);
  expect(fences).toHaveLength(2 * examples.length);
});
