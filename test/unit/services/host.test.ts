import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { parse } from "yaml";
import { dockerEntrySchema } from "../../../components/services/docker/schema";
import { dockerWorkload } from "../../../components/services/docker/workload";
import { OWN_SLOT } from "../../../components/hosts/slot";
import { onServer } from "../../support/workloads";
import { envFile } from "../../../components/hosts/formats";
import { accountPaths } from "../../../components/hosts/base/acme-accounts";
import { caddyfile } from "../../../components/hosts/base/caddyfile";
import { checkUserData, userData } from "../../../components/hosts/base/user-data";
import { combine, type Workload } from "../../../components/hosts/workload";

const ODD = "a'b\"c $(id) `id` ${HOME} %n \\n\nsecond line\r\n é✓ ";
const endpoints = [{ containerPort: 3000 }];

function workload(keys: object, domain?: string): Workload {
  const config = dockerEntrySchema.parse({ type: "docker", name: "web", image: "nginx:1.29", ...keys });
  return onServer(dockerWorkload(OWN_SLOT, config, "site", domain ? [{ name: domain }] : []));
}

function text({ files }: Workload, path: string): string {
  const content = files.find((file) => file.path === path)?.content;
  if (content === undefined) throw new Error(`There is no ${path}`);
  return typeof content === "string" ? content : content.render(content.values as never);
}

test("bash reads back any value from an environment file", () => {
  const values = [ODD, "", ...fc.sample(fc.string({ unit: "binary" }), { seed: 1, numRuns: 200 })];
  const wanted = values.map((value) => value.replaceAll("\0", ""));
  const input = `${envFile({ ONE: ODD, LIST: wanted, NONE: [] })}printf '%s\\0' "$ONE" "\${LIST[@]}" "\${NONE[@]}"`;
  expect(execFileSync("bash", { input, encoding: "utf8" }).split("\0")).toEqual([ODD, ...wanted, ""]);
});

describe("a Docker host", () => {
  test("gives the container its values as they are, its data folder, and no port of the host", () => {
    const host = workload({ endpoints, environmentVars: { B: ODD, A: "" }, command: [ODD], dataPath: "/var/lib/a b" });
    expect(JSON.parse(text(host, "/etc/croft/container.json"))).toMatchObject({
      Env: ["A=", `B=${ODD}`],
      Cmd: [ODD],
      HostConfig: {
        Mounts: [{ Source: "/storage/data/docker/app", Target: "/var/lib/a b" }],
      },
    });
    expect(text(host, "/etc/croft/container.json")).not.toContain("PortBindings");
    expect(host.files.filter((file) => file.secret).map((file) => file.path)).toEqual(["/etc/croft/container.json"]);
  });

  test.each<[string, Workload, number[]]>([
    ["a worker", workload({}), [22]],
    ["an endpoint", workload({ endpoints }), [22, 80]],
    ["an endpoint with a domain", workload({ endpoints }, "web.example"), [22, 80, 443]],
  ])("opens only what %s needs", (_, host, ports) => {
    expect(host.ports.map(({ port }) => port)).toEqual(ports);
    expect(text(host, "/etc/croft/firewall.nft")).toContain(`tcp dport { ${ports.join(", ")} } accept`);
    expect(host.packages.includes("caddy")).toBe(ports.includes(80));
  });

  test("drops by default, and keeps the metadata service from containers and users", () => {
    const [, inbound, input, forward, output] = text(workload({}), "/etc/croft/firewall.nft").split("chain ");
    expect(input).toMatch(/policy drop;\s+jump inbound\s+\}/);
    expect(inbound).toMatch(/ip saddr 10\.0\.0\.0\/16 drop\s+tcp dport \{.*\s+drop\s+\}/);
    expect(forward).toMatch(/policy drop;\s+ip daddr 169\.254\.169\.254 drop/);
    expect(output).toContain("ip daddr 169.254.169.254 meta skuid != 0 drop");
    expect(forward).toMatch(/ip6 daddr fe80::a9fe:a9fe drop.*accept/s);
    expect(output).toContain("ip6 daddr fe80::a9fe:a9fe meta skuid != 0 drop");
  });

  test("Caddy has one issuer, also while a slot has a domain that the base no longer knows", () => {
    const acme = { directory: "https://ca.example/dir", email: "ops@acme.example" };
    const config = caddyfile([{ domain: "web.example", upstream: 8080 }], { hosts: { acme } });
    expect(config).toMatch(/cert_issuer acme \{\s+dir https:\/\/ca.example\/dir\s+email ops@acme.example\s+\}/);
    expect(caddyfile([{ upstream: 8080 }], { hosts: { acme } })).toContain(/cert_issuer[^}]*/.exec(config)?.[0]);
  });

  test("a domain is a file of its own, and no part of Caddy's config", () => {
    const [one, other] = [workload({ endpoints }, "web.example"), workload({ endpoints }, "shop.example")];
    expect(text(one, "/etc/croft/sites/web.example@8080")).toBe("croft\n");
    for (const path of ["/etc/croft/Caddyfile", "/etc/croft/routes/croft.caddy"])
      expect(text(one, path)).toBe(text(other, path));
  });

  test.each([
    [{}, "''"],
    [{ overlap: true }, "'yes'"],
    [{ stateless: true }, "'yes'"],
    [{ stateless: true, overlap: false }, "''"],
  ])("with %j, OVERLAP is %s", (keys, value) => {
    expect(text(workload(keys), "/etc/croft/handover.env")).toContain(`OVERLAP=${value}\n`);
  });

  test("the keys of a switch leave the unit's own file alone, so that none of them restarts it", () => {
    const changed = workload({ endpoints, overlap: true, drainTimeout: "5m", stopGracePeriod: "1m" });
    const unit = "/etc/systemd/system/croft-app.service";
    expect(text(changed, unit)).toBe(text(workload({}), unit));
  });

  // Caddy 2.6.2 reads its accounts from these paths.
  test.each([
    [
      {},
      [
        "acme/acme-v02.api.letsencrypt.org-directory/users/default/default",
        "acme/acme-staging-v02.api.letsencrypt.org-directory/users/default/default",
      ],
    ],
    [
      { directory: "https://CA.example:443/a/b%20c%2Fd~/", email: "Ops+web@Acme.example" },
      ["acme/ca.example-443-a-b_c-d/users/ops_plus_web@acme.example/ops_plus_web"],
    ],
    [{ directory: "https://[2001:db8::1]" }, ["acme/2001-db8--1/users/default/default"]],
    [{ directory: "https://ca.example/../../x", email: "a..b@c" }, ["acme/ca.example---x/users/ab@c/ab"]],
  ])("with %j, an account's key is put where Caddy looks for it", (acme, paths) => {
    expect(accountPaths(acme)).toEqual(paths);
  });
});

describe("user data", () => {
  const boot = {
    clientKey: "ssh-ed25519 CLIENT",
    bootstrapKey: { publicKey: "ssh-ed25519 BOOT", privateKey: "first line\nsecond line\n" },
  };

  test("holds the packages and units", () => {
    const data = userData(workload({ endpoints }), boot);
    const config = parse(data, { version: "1.1" });
    expect(data).toMatch(/^#cloud-config\n/);
    expect(config.ssh_keys.ed25519_private).toBe(boot.bootstrapKey.privateKey);
    expect(config.packages).toEqual(expect.arrayContaining(["docker.io", "caddy", "nftables"]));
    const unit = (name: string, line: string) => ({
      path: `/etc/systemd/system/${name}`,
      content: expect.stringContaining(line),
    });
    expect(config.write_files).toContainEqual(unit("croft-app.service", "RequiresMountsFor=/storage/data\n"));
  });

  test("does not depend on the image, the environment, or a file that is secret", () => {
    const other = workload({ image: "other:2", environmentVars: { TOKEN: "hush" }, command: ["hush"] });
    const files = [{ path: "/etc/key", content: "hush", secret: true, bootstrap: true }];
    expect(userData(combine(other, { files }), boot)).toBe(userData(workload({}), boot));
  });

  test("is refused when it could pass Hetzner's limit, counted in bytes", () => {
    const withFile = (content: string) => combine(workload({}), { files: [{ path: "/a", content, bootstrap: true }] });
    expect(checkUserData(withFile("e".repeat(16000)))).toEqual([]);
    expect(checkUserData(withFile("é".repeat(16000)))[0]?.message).toContain("allows 32768");
  });
});
