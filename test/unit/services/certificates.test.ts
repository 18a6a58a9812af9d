// Let's Encrypt's weekly limits, in a config file and in a program.
import * as pulumi from "@pulumi/pulumi";
import { formatProblem } from "../../../components/core/errors";
import { object } from "../../../components/core/schema/parts";
import { DockerService } from "../../../components/services/docker/service";
import { GarageService } from "../../../components/services/garage/service";
import { HostGroup } from "../../../components/hosts/group";
import { registry } from "../../../components/services/registry";
import { checkServices, servicesShape } from "../../../components/services/schema";
import { createMocks } from "../../../testing";

type Entry = { type: string; name: string } & Record<string, unknown>;
type Config = { services: Entry[] } & Record<string, unknown>;

const scope = { cloud: "acme", environment: "prod" };
const rootDomain = "acme.example";
const web = { type: "docker", name: "web", image: "app:1", endpoints: [{ containerPort: 80 }] };
const names = (count: number, domain: string) => Array.from({ length: count }, (_, index) => `n${index}.${domain}`);
const store = (count: number) => ({
  ...{ type: "s3", name: "store" },
  buckets: Array.from({ length: count }, (_, index) => ({ name: `bucket-${index}`, publicAccess: true })),
});

function inFile(config: Config): string {
  const parsed = object(servicesShape(registry())).parse(config);
  return checkServices({ ...parsed, name: scope.cloud, environment: scope.environment })
    .map(formatProblem)
    .join("\n");
}

function inProgram({ services, ...settings }: Config): string {
  const group = new HostGroup("hosts", { ...scope, ...settings });
  try {
    for (const { type, ...args } of services) {
      new (type === "s3" ? GarageService : DockerService)(args.name, { ...args, group });
    }
    return "";
  } catch (error) {
    return (error as Error).message;
  }
}

const six = { ...web, instances: 6 };
const acme = (settings: object) => ({ rootDomain, hosts: { acme: settings }, services: [six] });

beforeEach(() => pulumi.runtime.setMocks(createMocks()));
afterEach(() => pulumi.runtime.waitForRPCs());

describe.each([inFile, inProgram])("%p", (refusal) => {
  test.each<[string, Config, RegExp]>([
    [
      "a sixth instance",
      { rootDomain, services: [six] },
      /instances: .*6 certificates for web.prod.acme.example.*\n.*5 or fewer.*exceedRateLimits/,
    ],
    ["one for a domain of its own", { services: [{ ...six, domains: ["shop.example"] }] }, /for shop.example/],
    ["Let's Encrypt by name", acme({ directory: "https://ACME-v02.api.letsencrypt.org:443/directory" }), /instances: /],
    [
      "a 51st name",
      { rootDomain, services: [{ ...web, domains: names(49, rootDomain) }] },
      /51 names under acme.example/,
    ],
    [
      "one in the zone above the root domain",
      { rootDomain: "cloud.acme.example", dnsZone: rootDomain, services: [{ ...web, domains: names(49, rootDomain) }] },
      /51 names under acme.example/,
    ],
    [
      "one in another zone",
      { services: [{ ...web, domains: names(51, "shop.example").map((name) => ({ name, zone: "shop.example" })) }] },
      /51 names under shop.example/,
    ],
    ["one among all services", { rootDomain, services: [{ ...web, instances: 3 }, store(23)] }, /51 names under/],
  ])("refuses %s", (_, config, message) => expect(refusal(config)).toMatch(message));
});

test.each<[string, Config]>([
  ["five instances", { rootDomain, services: [{ ...web, instances: 5 }] }],
  ["more with no name", { services: [six] }],
  ["more workers", { rootDomain, services: [{ ...six, endpoints: [] }] }],
  ["more at another issuer", acme({ directory: "https://acme-staging-v02.api.letsencrypt.org/directory" })],
  ["more where the user accepts the wait", acme({ exceedRateLimits: true })],
  ["50 names", { rootDomain, services: [{ ...web, instances: 2 }, store(23)] }],
  ["more in two domains", { rootDomain, services: [{ ...web, domains: [...names(48, rootDomain), "shop.example"] }] }],
])("a file may have %s", (_, config) => expect(inFile(config)).toBe(""));

test("a program may have more where the user accepts the wait", () => {
  expect(inProgram({ ...acme({ exceedRateLimits: true }), services: [{ ...six, stateless: true }] })).toBe("");
});
