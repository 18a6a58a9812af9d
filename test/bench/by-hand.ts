// The baseline of the preview: a plain program that declares Croft's resources one by one, with literal inputs.
import fs from "node:fs";
import path from "node:path";
import type { TestProject } from "../support/project";
import { preview, PROGRAM } from "./stack";

/** Notes each registration that a program sends to the engine. */
const RECORDER = `
const monitor = require("@pulumi/pulumi").runtime.getMonitor();
const register = monitor.registerResource.bind(monitor);
monitor.registerResource = (request, done) => register(request, (error, response) => {
  const line = { ...request.toObject(), object: request.getObject().toJavaScript(), urn: response?.getUrn() };
  require("node:fs").appendFileSync("registrations.jsonl", JSON.stringify(line) + "\\n");
  done(error, response);
});`;

const SIGNATURE = "4dabf18193072939515e22adb298388d";

function literal(value): string {
  if (Array.isArray(value)) return `[${value.map(literal)}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (SIGNATURE in value) return `pulumi.secret(${literal(value.value)})`;
  return `{${Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${literal(item)}`)}}`;
}

/** The start of a constructor call, up to the name. An official provider's resource gets its SDK's class. */
function constructor({ type, custom }): string {
  const [provider, module, kind] = type.split(":");
  if (provider === "kubernetes") return `new kubernetes.${module.replace(/\.[^/]*/, "").replace("/", ".")}.${kind}(`;
  if (["random", "tls", "hcloud"].includes(provider)) return `new ${provider}.${kind}(`;
  return `new pulumi.${custom ? "CustomResource" : "ComponentResource"}(${JSON.stringify(type)}, `;
}

export async function writeByHand(project: TestProject): Promise<string> {
  await preview(project, RECORDER + PROGRAM);
  const lines = fs.readFileSync(path.join(project.dir, "registrations.jsonl"), "utf8").trim().split("\n");
  const resources = lines.map((line) => JSON.parse(line)).filter(({ type }) => type !== "pulumi:pulumi:Stack");
  const names = new Map(resources.map(({ urn }, index) => [urn, `r${index}`]));
  const declarations = resources.map((resource) => {
    const options = JSON.stringify({
      protect: resource.protect,
      retainOnDelete: resource.retainondelete,
      ignoreChanges: resource.ignorechangesList,
      replaceOnChanges: resource.replaceonchangesList,
      additionalSecretOutputs: resource.additionalsecretoutputsList,
      deleteBeforeReplace: resource.deletebeforereplace,
    });
    const dependsOn = resource.dependenciesList.map((urn) => names.get(urn));
    const links = `parent: ${names.get(resource.parent)}, dependsOn: [${dependsOn}]`;
    const args = `${JSON.stringify(resource.name)}, ${literal(resource.object)}, { ${links}, ...${options} }`;
    return `const ${names.get(resource.urn)} = ${constructor(resource)}${args});`;
  });
  const imports = ["pulumi", "kubernetes", "random", "tls", "hcloud"].map(
    (name) => `const ${name} = require("@pulumi/${name}");`,
  );
  return [...imports, ...declarations].join("\n");
}
