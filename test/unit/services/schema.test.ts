import fc from "fast-check";
import { z } from "zod";
import { formatProblem } from "../../../components/core/errors";
import { parse } from "../../../components/core/schema/issues";
import { name, object } from "../../../components/core/schema/parts";
import {
  ipv6Host,
  isFirstAddress,
  MAX_INSTANCES,
  privateAddresses,
  recordName,
} from "../../../components/hosts/placement";
import { registry } from "../../../components/services/registry";
import type { Plugin, ServiceType } from "../../../components/services/contract";
import { checkServices, servicesShape } from "../../../components/services/schema";

const web = { type: "docker", name: "web", image: "nginx:1.29" };

function mistakes(config: object, plugins: Plugin[] = []): string[] {
  const types = registry(plugins);
  const result = parse(object(servicesShape(types)), config);
  const problems = result.ok
    ? checkServices({ ...result.value, name: "acme", environment: "prod" }, types)
    : result.problems;
  return problems.map(formatProblem);
}

describe("the schema", () => {
  test("fills in defaults, and accepts its own output", () => {
    const schema = object(servicesShape(registry()));
    const once = schema.parse({ services: [{ ...web, endpoints: [{ containerPort: 65535 }] }] });
    expect(once.services[0]).toMatchObject({ instances: 1, dataPath: "/data" });
    // Or they would count as given, and be refused beside `server`.
    for (const key of ["dataSize", "generation"]) expect(once.services[0]).not.toHaveProperty(key);
    // Or it would win over the provider's default.
    expect(once.services[0]).not.toHaveProperty("hetznerLocation");
    expect(schema.parse(once)).toEqual(once);
  });

  test.each(["nginx", "ghcr.io/team/my_app:v1.2-RC", "localhost:5000/a/b", `a.example/b:1@sha256:${"0".repeat(64)}`])(
    "accepts the image %s",
    (image) => expect(mistakes({ services: [{ ...web, image }] })).toEqual([]),
  );

  test.each<[object, string]>([
    [{ image: "--privileged" }, "image: got"],
    [{ image: "nginx; id" }, "must be an image reference"],
    [{ image: "team/App" }, "lower case"],
    [{ endpoints: [{ containerPort: 65536 }] }, "at most 65535"],
    [{ endpoints: [{ containerPort: 1 }, { containerPort: 1 }] }, "1 is already used by an earlier endpoint"],
    [{ healthCheck: { path: "/up" } }, "needs an endpoint"],
    [{ environmentVars: { "A=B": "c" } }, "LOG_LEVEL"],
    [{ environmentVars: { A: "b\0" } }, "NUL"],
    [{ dataPath: "/" }, "absolute path"],
    [{ dataPath: "/a/../b" }, "absolute path"],
    [{ dataSize: 9 }, "at least 10"],
    [{ hetznerLocation: "fsn" }, 'did you mean "fsn1"'],
    [{ privateIp: "10.0.0.1" }, "10.0.x.y"],
    [{ useFloatingIp: true }, "primary IP"],
    [{ imgae: "a" }, 'did you mean "image"'],
  ])("refuses %j", (keys, words) => {
    expect(mistakes({ services: [{ ...web, ...keys }] })).toEqual([expect.stringContaining(words)]);
  });

  test.each([
    { authorizedKeys: ["ssh-ed25519 AAAA a\nssh-ed25519 BBBB b"] },
    { acme: { email: "a@b\n}" } },
    { acme: { directory: "https://a/{$HOME}" } },
  ])("refuses text that would change a host file's meaning: %j", (hosts) => {
    expect(mistakes({ hosts })).toHaveLength(1);
  });
});

describe("rules across entries", () => {
  test("a name is used once", () => {
    expect(mistakes({ services: [web, web] })).toEqual([expect.stringContaining("services[1].name: another service")]);
  });

  test("the last instance's volume name fits in 64 characters", () => {
    const longest = "a".repeat(64 - "acme-prod--0-backup".length);
    expect(mistakes({ services: [{ ...web, name: longest, instances: 10 }] })).toEqual([]);
    expect(mistakes({ services: [{ ...web, name: longest, instances: 11 }] })).toEqual([
      expect.stringContaining("by 1 in all"),
    ]);
  });

  test("all services are in one network zone, with the provider's default counted", () => {
    const services = [web, { ...web, name: "api", hetznerLocation: "ash" }];
    expect(mistakes({ services })).toEqual([expect.stringContaining("services[1].hetznerLocation: ash is in")]);
    expect(mistakes({ services, providers: [{ type: "hcloud", defaultLocation: "ash" }] })).toEqual([]);
  });

  test("private addresses do not overlap", () => {
    const first = { ...web, privateIp: "10.0.1.1", instances: 2 };
    const second = (privateIp: string) => ({ ...web, name: "api", privateIp });
    expect(mistakes({ services: [first, second("10.0.1.2")] })).toEqual([expect.stringContaining("overlap")]);
    expect(mistakes({ services: [first, second("10.0.1.3")] })).toEqual([]);
  });

  test("the DNS zone holds the root domain", () => {
    expect(mistakes({ rootDomain: "dev.acme.example", dnsZone: "acme.example" })).toEqual([]);
    expect(mistakes({ rootDomain: "notacme.example", dnsZone: "acme.example" })).toHaveLength(1);
    expect(mistakes({ dnsZone: "acme.example" })).toHaveLength(1);
  });
});

describe("plugins", () => {
  const build = (): never => {
    throw new Error("Validation builds nothing");
  };
  const service = (type: string): ServiceType => ({ type, schema: object({ type: z.literal(type), name }), build });
  const provider = (type: string, kind: "cloud" | "backup") => ({
    providers: [{ type, kind, schema: object({ type: z.literal(type) }), build }],
  });

  test("add types", () => {
    const config = { services: [{ type: "memcached", name: "cache" }] };
    expect(mistakes(config)).toEqual([expect.stringContaining('got "memcached", but must be one of: docker')]);
    expect(mistakes(config, [{ services: [service("memcached")] }])).toEqual([]);
  });

  test("may not clash, or mislabel a schema", () => {
    expect(() => registry([{ services: [service("docker")] }])).toThrow('"docker" is registered twice');
    expect(() => registry([{ services: [{ ...service("a"), type: "b" }] }])).toThrow('z.literal("b")');
  });

  test("only backup providers may be several", () => {
    const plugins = [provider("other", "cloud"), provider("tape", "backup")];
    const listed = (...types: string[]) => mistakes({ providers: types.map((type) => ({ type })) }, plugins);
    expect(listed("hcloud", "ssh_key", "backup_local", "tape")).toEqual([]);
    expect(listed("hcloud", "other")).toEqual([expect.stringContaining('earlier provider of type "hcloud"')]);
    expect(listed("tape", "tape")).toHaveLength(1);
  });
});

describe("addresses", () => {
  test("the derivation never changes, as that would move running servers", () => {
    expect(privateAddresses({ name: "web", instances: 2 })).toEqual(["10.0.127.19", "10.0.127.20"]);
  });

  test("every instance gets a usable one, whatever the number of instances", () => {
    fc.assert(
      fc.property(fc.string(), fc.integer({ min: 1, max: MAX_INSTANCES }), (name, instances) => {
        const all = privateAddresses({ name, instances: MAX_INSTANCES });
        expect(privateAddresses({ name, instances })).toEqual(all.slice(0, instances));
        expect(isFirstAddress(all[0] ?? "")).toBe(true);
        expect(Number(all.at(-1)?.split(".")[3])).toBeLessThan(255);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test("DNS records", () => {
    expect(["2001:db8:1::", "2001:db8:1::/64"].map(ipv6Host)).toEqual(["2001:db8:1::1", "2001:db8:1::1"]);
    expect(recordName("web-0.dev.acme.example", "acme.example")).toBe("web-0.dev");
  });
});
