// The commands that take a new project to its first deployment.
import fs from "node:fs";
import path from "node:path";
import { readText } from "../../components/core/files";
import { shellQuote } from "../../components/core/text";

const PACKAGE = "pulumi-croft";

const quote = (word: string): string => (/^[\w./:@+-]+$/.test(word) ? word : shellQuote(word));

/** The packed file that this Croft was installed from, if it was and that is still there. */
function ownTarball(): string | undefined {
  const host = path.resolve(path.dirname(require.resolve(`${PACKAGE}/package.json`)), "../..");
  try {
    const manifest = JSON.parse(readText(path.join(host, "package.json"))) as {
      dependencies?: Record<string, string>;
    };
    const [, file] = /^file:(.*\.tgz)$/.exec(manifest.dependencies?.[PACKAGE] ?? "") ?? [];
    return file && fs.realpathSync(path.resolve(host, file));
  } catch {
    return undefined;
  }
}

/** Croft is not on npm, so the package's bare name would fetch someone else's. */
function installCommand(): string {
  const tarball = ownTarball();
  return tarball
    ? `npm install ${quote(tarball)}`
    : `npm install /path/to/${PACKAGE}.tgz  # the file that \`npm pack\` writes in Croft's checkout, or its git URL`;
}

export function nextCommands(dir: string): string[] {
  return [
    ...(path.resolve(dir) === process.cwd() ? [] : [`cd ${quote(dir.replace(/^-/, "./-"))}`]),
    ...(fs.existsSync(path.join(dir, "node_modules", PACKAGE)) ? [] : [installCommand()]),
    `npx croft sandbox -- pulumi up --policy-pack node_modules/${PACKAGE}/policy`,
    "npx croft sandbox -- pulumi stack output urls",
    "npx croft graph cloud.yaml",
  ];
}
