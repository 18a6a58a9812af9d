// Croft on secureCodeBox's own examples, charts, result files and parsers.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "yaml";
import { formatProblem } from "../../../components/core/errors";
import { isComplete } from "../../../components/scans/reports/findings";
import { PRESET_NAMES, typePreset } from "../../../components/scans/presets";
import { compare } from "../../../components/scans/reports/compare";
import { parseNmap } from "../../../components/scans/reports/nmap";
import { mistakes } from "../../support/files";
import { testWithUpstream, upstream } from "../../support/samples";
import { parsed } from "../../support/scan-runtime";
import { configOf } from "./support";

const read = (file: string) => fs.readFileSync(file, "utf8");
const parserOf = (scanner: string) => upstream("scanners", scanner, "parser/parser.js");

function resultsOf(scanner: string): string[] {
  const folder = upstream("scanners", scanner, "parser/__testFiles__");
  const names = fs.readdirSync(folder).filter((name) => /\.(xml|jsonl?)$/.test(name));
  return names.map((name) => path.join(folder, name));
}

testWithUpstream("40 of its 41 examples load, on either backend", () => {
  const examples = fs
    .readdirSync(upstream("scanners"), { recursive: true, encoding: "utf8" })
    .filter((file) => /^[^/]+\/examples\/[^/]+\/scan\.yaml$/.test(file))
    .map((file) => upstream("scanners", file));
  expect(examples).toHaveLength(41);
  for (const backend of ["native", "operator"]) {
    const refused = examples.flatMap((file) => {
      const [, name] = /scanType: ["']?([\w-]+)/.exec(read(file));
      // As its chart would, for a scanner that is not ready-made.
      const types = typePreset(name) ? [] : [{ name, preset: "nmap" }];
      const problems = mistakes(configOf({ backend, types }, { manifests: [file] }));
      return problems.length > 0 ? [[path.basename(path.dirname(file)), formatProblem(problems[0])]] : [];
    });
    expect(refused).toEqual([["provide-own-rules", expect.stringContaining("is already given")]]);
  }
});

testWithUpstream("all 9 nmap files give its parser's findings", () => {
  const brief = ({ name, category, severity, location }) => `${severity} ${category} ${location} ${name}`;
  const script = `const { parse } = await import(process.argv[1]);
    console.log = () => {};
    process.stdout.write(JSON.stringify(await parse(fs.readFileSync(0, "utf8"))));`;
  expect(resultsOf("nmap")).toHaveLength(9);
  for (const file of resultsOf("nmap")) {
    const args = ["--no-warnings", "--input-type=module", "-e", script, pathToFileURL(parserOf("nmap")).href];
    const theirs = JSON.parse(execFileSync(process.execPath, args, { input: read(file), encoding: "utf8" }));
    expect(parseNmap(read(file)).map(brief)).toEqual(theirs.map(brief));
  }
});

testWithUpstream(
  "only its results of an unreached target are incomplete, and no two findings share a fingerprint",
  async () => {
    const [incomplete, shared]: string[][] = [[], []];
    for (const scanner of ["nmap", "nuclei", "sslyze", "ssh-audit", "trivy"]) {
      for (const file of resultsOf(scanner).filter((name) => !name.includes("unexpected-attribute"))) {
        const parameters = / args="nmap ([^"]*)"/.exec(read(file))?.[1].replaceAll("&#45;", "-").split(" ");
        const findings = await parsed(
          scanner,
          read(file),
          scanner === "nmap" ? undefined : parserOf(scanner),
          parameters,
        );
        if (!isComplete(findings)) incomplete.push(`${scanner} ${path.basename(file)}`);
        const seen = new Map<string, string>();
        for (const { fingerprint, name, attributes } of compare(findings, [], true)) {
          const text = JSON.stringify({ ...attributes, timestamp: undefined });
          if ((seen.get(fingerprint) ?? text) !== text) shared.push(`${path.basename(file)}: ${name}`);
          seen.set(fingerprint, text);
        }
      }
    }
    expect(shared).toEqual([]);
    expect(incomplete).toEqual([
      "nmap no-host.xml",
      "sslyze test-empty-report.json",
      "sslyze unavailable-host.json",
      "ssh-audit test-empty-report.json",
      "trivy test-empty-report.json",
      // trivy could not fetch one of the cluster's images.
      "trivy trivy--k8s-scan-results.json",
    ]);
  },
);

testWithUpstream("each ready-made type has its chart's image, result and command", () => {
  for (const name of PRESET_NAMES.filter((name) => name !== "trivy")) {
    const { image, command, results } = typePreset(name);
    const scanner = name.replace(/^trivy.*/, "trivy");
    const chart = (file: string) => read(upstream("scanners", scanner, file));
    expect(image).toBe(
      `${parse(chart("values.yaml")).scanner.image.repository}:${parse(chart("Chart.yaml")).appVersion}`,
    );
    const template = chart(`templates/${scanner}-scan-type.yaml`)
      .split("---")
      .find((text) => new RegExp(`name: "${name}["{]`).test(text))
      // Croft has no cache of templates or advisories.
      .replace(/\{\{-? if \.Values\.\w+Cache\.enabled \}\}.*?\{\{-? end \}\}/gs, "");
    const words = [
      ...template
        .split("command:")[1]
        .split("resources:")[0]
        .matchAll(/^ +- "(.*)"$/gm),
    ];
    expect(command).toEqual(words.map(([, word]) => word));
    expect(template).toMatch(new RegExp(`type: ${results.type}\\s+location: "${results.location}"`));
  }
});
