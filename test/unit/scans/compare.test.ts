import { complete } from "../../../components/scans/reports/findings";
import { compare } from "../../../components/scans/reports/compare";
import { port } from "./support";

const scan = {
  metadata: { name: "s", namespace: "n", uid: "run", creationTimestamp: "2026-01-01T00:00:00Z" },
  spec: { scanType: "any", parameters: [] },
};
const stored = (findings: object[]) => complete(findings, scan, "2026-01-01T00:00:01.000Z");
const changes = (before: object[], after: object[], whole = true) => compare(stored(after), stored(before), whole);

test("findings are new, unchanged or fixed, and none is fixed by a result that is not whole", () => {
  const marks = (whole: boolean) =>
    changes([port(1, "a"), port(2, "b"), port(2, "b")], [port(2, "b"), port(3, "c")], whole).map(
      ({ change, attributes }) => `${change} ${attributes.port}`,
    );
  expect(marks(true)).toEqual(["unchanged 2", "new 3", "fixed 1", "fixed 2"]);
  expect(marks(false)).toEqual(["unchanged 2", "new 3"]);
});

const kind = (location: string, usual: object) => (attributes: object) => ({
  ...{ name: "A flaw", category: "Flaws", severity: "HIGH", location },
  attributes: { ...usual, ...attributes },
});
const trivy = kind("scb://trivy/?ArtifactName=shop", { vulnerabilityId: "CVE-1", packageName: "libssl" });
const nuclei = kind("shop.example", { template_id: "headers" });
const ssh = kind("ssh://shop.example", { ssh_target: "shop.example:22" });
const nmap = kind("tcp://shop.example:22", { state: "open" });

test.each([
  [trivy, "packageName", "libssl", "libcrypto"],
  [trivy, "vulnerabilityId", "CVE-1", "CVE-2"],
  [trivy, "foundIn", "api/package-lock.json", "web/package-lock.json"],
  [kind("scb://trivy/?Kind=Pod", {}), "id", "KSV001", "KSV002"],
  [nuclei, "matcher_name", "x-frame-options", "referrer-policy"],
  [nuclei, "matched_at", "https://shop.example/.env", "https://shop.example/api/.env"],
  [ssh, "algorithms", ["hmac-md5"], ["hmac-sha1"]],
  [ssh, "ssh_target", "shop.example:22", "shop.example:2222"],
])("case %#: one finding is fixed and another is new where only its subject differs", (of, key, a, b) => {
  const compared = changes([of({ [key]: a })], [of({ [key]: b })]);
  expect(compared.map(({ change }) => change)).toEqual(["new", "fixed"]);
  expect(compared[0].fingerprint).not.toBe(compared[1].fingerprint);
});

test.each([
  [trivy, "installedVersion", "3.0.1", "3.0.2"],
  [trivy, "fixedVersion", undefined, "3.0.3"],
  [trivy, "foundIn", "shop (alpine 3.22.0)", "shop (alpine 3.22.1)"],
  [nuclei, "timestamp", "1", "2"],
  [nuclei, "extracted_results", ["session=1"], ["session=2"]],
  [nuclei, "matched_at", "https://shop.example/?q=abc", "https://shop.example/?q=xyz"],
  [ssh, "algorithms", ["a", "b"], ["b (Note: weak)", "a"]],
  [nmap, "ip_addresses", ["192.0.2.1"], ["192.0.2.2"]],
])("case %#: a finding stays the same through what changes between runs", (of, key, a, b) =>
  expect(changes([of({ [key]: a })], [of({ [key]: b })]).map(({ change }) => change)).toEqual(["unchanged"]),
);

test.each([
  [trivy, "installedVersion"],
  [nuclei, "extracted_results"],
  [nmap, "ip_addresses"],
])("case %#: findings that one run has side by side are told apart by their details", (of, key) => {
  const run = (...values: string[]) => values.map((value) => of({ [key]: value }));
  expect(changes(run("1", "2"), run("2", "3")).map(({ change, attributes }) => `${change} ${attributes[key]}`)).toEqual(
    ["unchanged 2", "new 3", "fixed 1"],
  );
});

test("a host of a range that is gone has nothing fixed", () => {
  const on = (address: string, ...ports: number[]) => [
    { name: `Host: ${address}`, category: "Host", severity: "INFORMATIONAL", attributes: { ip_addresses: [address] } },
    ...ports.map((number) => port(number, "a", { hostname: null, ip_addresses: [address] })),
  ];
  const weak = { name: "Weak", category: "SSH", severity: "HIGH", location: "ssh://192.0.2.2" };
  const compared = changes([...on("192.0.2.1", 23), ...on("192.0.2.2", 445), weak], on("192.0.2.1"));
  expect(compared.filter(({ change }) => change === "fixed").map(({ name }) => name)).toEqual([
    "Open Port: 23",
    "Host: 192.0.2.2",
  ]);
});
