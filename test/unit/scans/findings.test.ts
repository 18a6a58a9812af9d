import fs from "node:fs";
import { z } from "zod";
import { undeclaredPorts } from "../../../components/scans/exposure";
import { complete, isComplete } from "../../../components/scans/reports/findings";
import { nmapGaps } from "../../../components/scans/reports/nmap-gaps";
import { parseNmap } from "../../../components/scans/reports/nmap";
import { readNmap } from "../../../components/scans/reports/nmap-xml";
import { fixture, sample, testWithSamples } from "../../support/samples";
import { port } from "./support";

const scan = {
  metadata: { name: "s", namespace: "n", uid: "run", creationTimestamp: "2026-01-01T00:00:00Z" },
  spec: { scanType: "nmap", parameters: [] },
  status: {},
};
const whole = (findings: unknown) => complete(findings, scan, "2026-01-01T00:00:01.000Z");

const XML = `<?xml version="1.0"?><nmaprun scanner="nmap">
<host><status state="down"/><address addr="192.0.2.1" addrtype="ipv4"/></host>
<host starttime="1"><status state="up"/><address addr="2001:db8::1" addrtype="ipv6"/><address addr="02:00:00:00:00:01" addrtype="mac"/>
<hostnames>
</hostnames><ports><extraports state="closed" count="9"/>
<port protocol="tcp" portid="22"><state state="open"/><service name="ssh" version="1.10" method="probed"/>
<script id="banner" output="a &amp;lt; b&#xa;&lt;/host&gt; &quot;c&quot;"><elem key="k">v</elem></script></port></ports>
<os><osmatch name="Linux 6"/></os><hostscript><script id="smb" output="x"/></hostscript></host>
<host><status state="up"/><address addr="192.0.2.3" addrtype="ipv4"/><hostnames><hostname name="c.example" type="PTR"/></hostnames>
<ports><port protocol="udp" portid="53"><state state="open"/></port>
<port protocol="tcp" portid="80"><state state="open"/></port></ports></host>
<runstats><finished time="2" exit="success"/></runstats></nmaprun>`;

const essence = ({ name, category, location, severity, osi_layer, attributes }) => ({
  name,
  category,
  location,
  severity,
  osi_layer,
  attributes,
});

/** What secureCodeBox requires of a finding. */
const FINDING = z.looseObject({
  ...{ id: z.uuid(), parsed_at: z.iso.datetime(), name: z.string(), category: z.string() },
  severity: z.enum(["INFORMATIONAL", "LOW", "MEDIUM", "HIGH"]),
  scan: z.object({ created_at: z.iso.datetime(), name: z.string(), namespace: z.string(), scan_type: z.string() }),
});

describe("the nmap parser", () => {
  test("gives a finding for each port that is not closed and one for the host, in secureCodeBox's form", () => {
    const read = (name: string) => parseNmap(fs.readFileSync(fixture("nmap", name), "utf8"));
    const common = { severity: "INFORMATIONAL", osi_layer: "NETWORK" };
    const host = { ip_addresses: ["192.0.2.20"], hostname: "shop.example", operating_system: null };
    const unknown = { mac_address: null, serviceProduct: null, serviceVersion: null, scripts: null, tunnel: "none" };
    const found = (name: string, attributes: { port: number; [key: string]: unknown }) => ({
      ...{ ...common, name, category: "Open Port", location: `tcp://shop.example:${attributes.port}` },
      attributes: { ...host, ...unknown, protocol: "tcp", ...attributes },
    });
    const caddy = { serviceProduct: "Caddy httpd", serviceVersion: "2.6", tunnel: "ssl" };
    expect(read("services.xml").map(essence)).toStrictEqual([
      found("Open Port: 25", { port: 25, state: "filtered" }),
      found("Open Port: 443 (http)", { port: 443, state: "open", service: "http", method: "probed", ...caddy }),
      { ...common, name: "Host: shop.example", category: "Host", location: "shop.example", attributes: host },
    ]);
    z.array(FINDING).parse(whole(read("services.xml")));
    expect(read("nothing.xml")).toEqual([]);
  });

  for (const name of ["localhost", "no-host", "no-service", "service-scan"]) {
    testWithSamples(`agrees with secureCodeBox's on ${name}.xml, and follows its schema`, () => {
      const findings = parseNmap(fs.readFileSync(sample("nmap", `${name}.xml`), "utf8"));
      const theirs = JSON.parse(fs.readFileSync(sample("nmap", `${name}.xml.findings.json`), "utf8"));
      expect(findings.map(essence)).toStrictEqual(theirs.map(essence));
      const { $defs } = JSON.parse(fs.readFileSync(sample("findings-schema.json"), "utf8"));
      z.array(z.fromJSONSchema($defs.finding)).parse(whole(findings));
    });
  }

  test("leaves out hosts that are down, and reads several, IPv6 and script output", () => {
    const findings = parseNmap(XML);
    expect(findings.map(({ location }) => location)).toEqual([
      "tcp://[2001:db8::1]:22",
      "udp://c.example:53",
      "tcp://c.example:80",
      "2001:db8::1",
      "c.example",
      "tcp://[2001:db8::1]:22",
    ]);
    expect(findings[0].attributes).toMatchObject({
      ip_addresses: ["2001:db8::1"],
      mac_address: "02:00:00:00:00:01",
      hostname: null,
      operating_system: "Linux 6",
      serviceVersion: "1.10",
      scripts: { banner: 'a &lt; b\n</host> "c"' },
    });
    expect(findings[3].attributes.scripts).toEqual({ smb: "x" });
  });

  test("keeps each whole port of a file that is cut anywhere, and says that it is incomplete", () => {
    for (let length = XML.indexOf("<host>"); length < XML.length; length++) {
      const text = XML.slice(0, length);
      const findings = whole([...parseNmap(text), ...nmapGaps(readNmap(text), [])]);
      expect([isComplete(findings), findings.filter(({ category }) => category === "Open Port").length]).toEqual([
        false,
        text.split("</port>").length - 1,
      ]);
    }
  });

  test("gives findings for what scripts report, each at its own port", () => {
    const found = parseNmap(fs.readFileSync(fixture("nmap", "scripts.xml"), "utf8")).slice(6);
    expect(
      found.map(({ severity, category, location, name }) => `${severity} ${category} ${location} ${name}`),
    ).toEqual([
      "INFORMATIONAL FTP ftp://192.0.2.30:21 Server banner found",
      "MEDIUM FTP ftp://192.0.2.30:21 Anonymous FTP Login possible",
      "INFORMATIONAL TCP tcp://192.0.2.30:22 Server banner found",
      "MEDIUM FTP ftp://192.0.2.30:2121 Anonymous FTP Login possible",
      "HIGH SMB tcp://192.0.2.30:445 SMB Dangerous Protocol Version Finding SMBv1",
      "LOW SMB tcp://192.0.2.30:445 SMB Protocol Version Finding v2.02",
      "LOW SMB tcp://192.0.2.30:445 SMB Protocol Version Finding v2.1",
      "INFORMATIONAL SMB tcp://192.0.2.30:445 SMB Protocol Version Finding v3",
      "INFORMATIONAL SMB tcp://192.0.2.30:445 SMB Protocol Version Finding v3.11",
    ]);
  });

  test.each(["", "<html>Bad gateway</html>"])("refuses %j", (text) =>
    expect(() => parseNmap(text)).toThrow("not nmap's XML"),
  );
});

test.each([
  [{}, "not a list"],
  [[{ name: "a", category: "b", severity: "CRITICAL" }], "Finding 0 needs a severity"],
  [[{ name: "a", severity: "LOW" }], "has no category"],
])("findings such as %j are refused", (given, words) => expect(() => whole(given)).toThrow(words));

test("an open port counts as undeclared by its own address's ports, and an address that was not scanned is told", () => {
  const exposure = [
    { addresses: ["192.0.2.7"], ports: [22] },
    { addresses: ["192.0.2.8"], ports: [80] },
  ];
  const tcp = { protocol: "tcp" };
  const found = undeclaredPorts(
    [port(22, "ssh", tcp), port(80, "http", tcp), port(81, "x", { ...tcp, state: "filtered" })],
    exposure,
  );
  expect(found.map(({ name, severity }) => `${severity} ${name}`)).toEqual([
    "HIGH Undeclared open port: 80/tcp",
    "MEDIUM A host was not scanned",
  ]);
});
