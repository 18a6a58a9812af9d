// Images for the system tier's scans, laid out as secureCodeBox's are and built from what is at hand.
import fs from "node:fs";
import { buildSync } from "esbuild";
import { parserImage, typePreset } from "../../components/scans/presets";
import { hasUpstream, upstream } from "./samples";
import { buildImage } from "./system";

const NODE = { "/usr/local/bin/node": { program: process.execPath }, "/home/app/package.json": '{ "type": "module" }' };

/** ssh-audit's status is 2 or 3 where it has findings, and 1 where it cannot connect. */
const WRAPPER = `result=/home/securecodebox/ssh-audit.json
python3.13 /usr/bin/ssh-audit --json "$@" >$result
[ $? != 1 ] || { cat $result; exit 1; }`;

const PARSER = `export function parse(text) {
  const { target, banner } = JSON.parse(text);
  const service = { name: "SSH Service", category: "SSH Service", severity: "INFORMATIONAL" };
  return [{ ...service, location: "ssh://" + target.split(":")[0], attributes: { server_banner: banner.raw } }];
}`;

/** Debian's ssh-audit, and upstream's parser where there is a checkout, under the ready-made type's names. */
export async function sshAuditImages(): Promise<void> {
  const { image, results } = typePreset("ssh-audit");
  const [scanner, parser] = [image, parserImage(results.type)].map((name) => name.replace("docker.io/", ""));
  const packages = ["ssh-audit", "python3.13-minimal", "libpython3.13-minimal", "libpython3.13-stdlib"];
  await buildImage(scanner, { packages, files: { "/wrapper.sh": WRAPPER }, command: ["sh"] });
  const module = hasUpstream ? fs.readFileSync(upstream("scanners/ssh-audit/parser/parser.js"), "utf8") : PARSER;
  await buildImage(parser, {
    files: { ...NODE, "/home/app/parser-wrapper/parser/parser.js": module },
    command: ["node"],
  });
}

/** Upstream's notification hook, which posts Slack's form of a report to `SLACK_URL`. */
export function notificationImage(): Promise<string> {
  const template = "notification-templates/slack-messageCard.njk";
  const { outputFiles } = buildSync({
    entryPoints: [upstream("hooks/notification/hook/hook.ts")],
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
    ...{ bundle: true, write: false, platform: "node", format: "esm", external: ["fsevents", "chokidar"] },
  });
  const channel = { name: "slack", type: "slack", template: "slack-messageCard", endPoint: "SLACK_URL" };
  const files = {
    "/home/app/hook-wrapper/hook/hook.js": outputFiles[0].text,
    [`/home/app/hook-wrapper/${template}`]: fs.readFileSync(upstream("hooks/notification/hook", template), "utf8"),
    "/home/app/config/notification-channel.yaml": JSON.stringify([channel]),
  };
  return buildImage("notification:1", { files: { ...NODE, ...files }, command: ["node"] });
}
