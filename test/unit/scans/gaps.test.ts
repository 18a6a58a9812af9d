// A target that was not reached must never look clean.
import { complete, isComplete, isGap } from "../../../components/scans/reports/findings";
import type { ParserModel, Plan, ScanRecord, TypeModel } from "../../../components/scans/model";
import { ownParts, withPreset } from "../../../components/scans/presets";
import { compare } from "../../../components/scans/reports/compare";
import { migrate } from "../../../components/scans/reports/migrate";
import { parseNmap } from "../../../components/scans/reports/nmap";
import { type Contact, tally } from "../../../components/scans/reports/nuclei";
import { findingsOf, readReport, type Report } from "../../../components/scans/reports/parse";
import { scanOf } from "../../support/scan-runtime";

/** Where each gap is, or `*` for one that has no place. */
const gapsOf = (type: string, text: string, parameters = "", more: Partial<Report> = {}) =>
  readReport({ type, text, parameters: parameters.split(" "), ...more }).gaps.map(({ location = "*" }) => location);

describe("nmap", () => {
  const host = (address: string, state = "closed", reason = "conn-refused", name = "") =>
    `<host><status state="up" reason="${state === "filtered" ? "user-set" : reason}"/><address addr="${address}" addrtype="ipv4"/>
    <hostnames>${name && `<hostname name="${name}" type="user"/>`}</hostnames>
    <ports><port protocol="tcp" portid="22"><state state="${state}" reason="${reason}"/></port></ports></host>`;
  const silent = (address: string, reason = "no-response") => host(address, "filtered", reason);
  const xml = (up: number, down: number, ...elements: string[]) =>
    `<nmaprun><scaninfo protocol="tcp" services="22,8000-8100"/>${elements.join("")}
    <runstats><finished exit="success"/><hosts up="${up}" down="${down}"/></runstats></nmaprun>`;
  const shop = host("192.0.2.7", "closed", "conn-refused", "shop.example");

  test.each([
    ["shop.example", xml(1, 0, shop), []],
    ["--script http-title.nse -oN out.txt --exclude 192.0.2.9 -p http shop.example", xml(1, 0, shop), []],
    ["192.0.2.0/24", xml(1, 255, shop), []],
    ["192.0.2.1-20", xml(1, 19, shop), []],
    ["-Pn 192.0.2.6/31", xml(2, 0, silent("192.0.2.6"), shop), []],
    ["--open shop.example", xml(1, 0), []],
    ["-sL 192.0.2.0/24", xml(0, 0), []],
    ["192.0.2.7", xml(0, 1), ["192.0.2.7"]],
    ["$(HOST)", xml(0, 1), ["*"]],
    ["192.0.2.0/24", xml(0, 256), ["*"]],
    ["shop.example 192.0.2.8", xml(1, 1, shop), ["192.0.2.8"]],
    ["shop.example $(HOST)", xml(1, 1, shop), ["*"]],
    ["shop.example gone.example gone", xml(1, 0, shop), ["gone.example", "gone"]],
    ["--open shop.example gone.example", xml(1, 0), ["*"]],
    ["192.0.2.0/14 198.51.100.1", xml(1, 8, shop), ["198.51.100.1"]],
    ["https://a shop.example", xml(1, 0, '<target specification="https://a" status="skipped"/>', shop), ["https://a"]],
    ["-Pn 192.0.2.7", xml(1, 0, silent("192.0.2.7")), ["192.0.2.7"]],
    ["-Pn 192.0.2.6/31", xml(2, 0, silent("192.0.2.6"), silent("192.0.2.7")), ["*"]],
  ])("case %#, with %s", (parameters, text, gaps) => expect(gapsOf("nmap-xml", text, parameters)).toEqual(gaps));

  test("with -Pn, nothing is fixed on a host of a range that has fallen silent", async () => {
    const run = async (first: string) => {
      const report = { type: "nmap-xml", text: xml(2, 0, first, shop), parameters: ["-Pn", "192.0.2.6/31"] };
      return complete(await findingsOf(report, async (text) => parseNmap(text)), scanOf("nmap"), "");
    };
    const before = await run(host("192.0.2.6", "open", "syn-ack"));
    const fixed = async (now: string) =>
      compare(await run(now), before, true).filter(({ change }) => change === "fixed");
    expect(await fixed(silent("192.0.2.6"))).toEqual([]);
    expect(await fixed(host("192.0.2.6"))).toMatchObject([{ name: "Open Port: 22" }]);
  });

  test.each([
    ["all its ports are restricted", [], "no-response", []],
    ["its open port was not scanned", [443], "no-response", []],
    ["an open port was scanned", [8080], "no-response", ["192.0.2.7"]],
    ["there is no route to it", [], "net-unreach", ["192.0.2.7"]],
  ])("a silent service, where %s", (_, openPorts, reason, gaps) => {
    const exposure = [{ addresses: ["192.0.2.7"], ports: [22, ...openPorts], openPorts }];
    expect(gapsOf("nmap-xml", xml(1, 0, silent("192.0.2.7", reason)), "-Pn 192.0.2.7", { exposure })).toEqual(gaps);
  });
});

describe("sslyze", () => {
  const server = (hostname: string, more: object = {}) => ({
    ...{ server_location: { hostname, port: 443 }, connectivity_status: "COMPLETED" },
    ...more,
  });
  const down = server("b", { connectivity_status: "ERROR", scan_result: null });
  const failed = (error_reason: string) => server("a", { scan_result: { certificate_info: { error_reason } } });

  test.each([
    [{ server_scan_results: [server("a")] }, []],
    [{ server_scan_results: [failed("BUG_IN_SSLYZE")] }, []],
    [{ server_scan_results: [down] }, ["b:443"]],
    [{ server_scan_results: [server("a"), down] }, ["b:443"]],
    [{ server_scan_results: [failed("CONNECTIVITY_ISSUE")] }, ["a:443"]],
    [{ server_scan_results: [server("a")], invalid_server_strings: [{ server_string: "gone" }] }, ["gone"]],
    [{ server_scan_results: [] }, ["*"]],
  ])("case %#", (report, gaps) => expect(gapsOf("sslyze-json", JSON.stringify(report))).toEqual(gaps));

  test("a parser that reads only the first server still gets each", async () => {
    const text = JSON.stringify({ server_scan_results: [down, server("a"), server("c")] });
    const findings = await findingsOf({ type: "sslyze-json", text, parameters: [] }, async (part) => [
      { name: JSON.parse(part).server_scan_results[0].server_location.hostname, category: "TLS", severity: "LOW" },
    ]);
    expect(findings.map((finding) => (isGap(finding) ? finding.location : finding.name))).toEqual(["a", "c", "b:443"]);
  });
});

describe("nuclei", () => {
  const ok = (address: string, type = "http") => ({ type, address, error: "none" });
  const refused = (address: string) => ({ type: "http", address, error: "closed", kind: "network-permanent-error" });
  const late = (address: string, times: number) => Array(times).fill({ type: "http", address, error: "timeout" });

  test.each([
    ["-u https://a", [ok("a:443"), refused("a:8443"), refused("other:443")], []],
    ["-u https://a", [...late("a:443", 14), ok("a:443"), ...late("a:443", 14)], []],
    ["-u a:22", [refused("a:22"), ok("a:22", "tcp")], []],
    ["-u a -type dns", [ok("a:", "dns")], []],
    ["-u http://[2001:db8::1]:8080", [ok("2001:db8::1:8080")], []],
    ["-l /targets.txt", [ok("a:443")], []],
    ["-u $(URL)", [ok("a:443")], []],
    ["-u https://a", [refused("a:443"), ok("a:", "dns"), ok("a:22", "tcp"), ok("other:443")], ["a:443"]],
    ["-u https://a", [refused("a:443"), ok("a:443", "tcp")], ["a:443"]],
    ["-u a", [refused("a:"), ok("a:", "dns"), ok("a:22", "javascript")], ["a"]],
    ["-target=https://a,http://user:hush@b/x -u c:81", [ok("a:443"), refused("b:80")], ["b:80", "c:81"]],
    ["-u https://a", [ok("a:443"), refused("a:443")], ["a:443"]],
    ["-u https://a", [ok("a:443"), ...late("a:443", 15)], ["a:443"]],
    ["-l /targets.txt", [], ["*"]],
  ])("case %#, with %s", (parameters, requests, gaps) => {
    const contacts = new Map<string, Contact>();
    for (const request of requests) tally(contacts, request);
    expect(gapsOf("nuclei-json", "", parameters, { contacts: [...contacts.values()] })).toEqual(gaps);
  });
});

test.each(["sslyze-json", "ssh-audit-json", "trivy-json"])("an empty or broken %s is no clean result", (type) => {
  for (const text of ["", "{}\n", "[]", "null", "Traceback", '"Traceback"', "[null]", '{"Resources":']) {
    expect([text, gapsOf(type, text)]).toEqual([text, ["*"]]);
  }
});

describe.each([
  ["sslyze", "sslyze-json"],
  ["ssh-audit", "ssh-audit-json"],
  ["trivy", "trivy-json"],
  ["nmap", "nmap-xml"],
])("a parser of the user's own for %s", (name, type) => {
  const parser = { name: type, image: "registry.example/our-parser:1" };
  const readyMade = withPreset<TypeModel>({ name });
  const ownCommand = { ...readyMade, command: ["scan", "--csv"] };
  const finding = { name: "Weak cipher", category: "TLS", severity: "LOW" } as const;

  async function run(scanner: TypeModel, text: string) {
    const parse = jest.fn(async (_text: string) => [finding]);
    const findings = await findingsOf({ type, text, parameters: [], own: ownParts(scanner, parser) }, parse);
    return { texts: parse.mock.calls.flat(), complete: isComplete(findings) };
  }

  test.each(["host,cipher\na,RC4\n", '{ "ours": 1 }\n', '[{ "target": "a:22" }, { "target": "b:22" }]', ""])(
    "gets %j unchanged",
    async (text) => {
      expect(await run(ownCommand, text)).toEqual({ texts: [text], complete: true });
      expect((await run(readyMade, text)).texts).toEqual([text]);
    },
  );

  test("does not make the ready-made scanner's garbage a complete run", async () => {
    expect(await run(readyMade, "Traceback")).toMatchObject({ complete: false });
  });

  test("has its runs of format 1 open whole", () => {
    const stored = complete([finding], scanOf(name), "");
    const record = { id: "1", name, createdAt: "", target: { scanType: name } } as ScanRecord;
    const open = (scanner: TypeModel, parsers: ParserModel[]) =>
      migrate(stored, record, { types: [scanner], parsers } as Plan, "host,cipher\na,RC4\n");
    expect(open(ownCommand, [parser])).toEqual(stored);
    // As after a hook has rewritten the raw result.
    for (const parsers of [[parser], [{ name: type }]]) {
      expect(open(readyMade, parsers)).toMatchObject([stored[0], { name: "The result could not be read" }]);
    }
  });
});

test("a mirror or another version of secureCodeBox's parser is not the user's own", () => {
  const images = ["mirror.example/hub/securecodebox/parser-sslyze:5.8.0", "securecodebox/parser-sslyze:5.1.0"];
  expect(images.map((image) => ownParts(undefined, { image }).parser)).toEqual([false, false]);
});

test("trivy's clean image is whole, and a cluster's image that it could not fetch is not", () => {
  expect(gapsOf("trivy-json", JSON.stringify({ ArtifactName: "shop:1" }))).toEqual([]);
  const Resources = [
    { Kind: "Pod", Name: "a" },
    { Namespace: "n", Kind: "Pod", Name: "b", Error: "unauthorized" },
  ];
  expect(gapsOf("trivy-json", JSON.stringify({ ClusterName: "c", Resources }))).toEqual(["n/Pod/b"]);
});

test("each of ssh-audit's targets goes to the parser, and its findings keep their address and port", async () => {
  const text = JSON.stringify([{ target: "a:22" }, { target: "2001:db8::1:2222" }]);
  const findings = await findingsOf({ type: "ssh-audit-json", text, parameters: [] }, async (part) => [
    { name: "a", category: "b", severity: "LOW", location: `ssh://${JSON.parse(part).target.split(":")[0]}` },
  ]);
  expect(findings.map(({ location, attributes }) => [location, attributes.ssh_target])).toEqual([
    ["ssh://a", "a:22"],
    ["ssh://[2001:db8::1]", "2001:db8::1:2222"],
  ]);
  expect(findings[1].attributes).toMatchObject({ hostname: null, ip_addresses: ["2001:db8::1"] });
});
