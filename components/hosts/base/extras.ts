// Turns the user's own packages, files and units into a part of a host's workload.
import * as pulumi from "@pulumi/pulumi";
import { CroftError, type Problem } from "../../core/errors";
import { combine, type HostFile, template, type Workload } from "../workload";
import type { Extras } from "./extras-schema";

/** The content, once it is known to hold no secret. Anyone on the host will be able to read it. */
function open(subject: string, what: string, content: pulumi.Input<string>, fix: string): pulumi.Output<string> {
  const text = pulumi.output(content);
  return pulumi.output(pulumi.isSecret(text)).apply((secret) => {
    if (!secret) return text;
    throw new CroftError(`${subject}: ${what} holds a secret, which anyone on the host could read\n    fix: ${fix}`);
  });
}

function fileOf(subject: string, { content, ...file }: Extras["files"][number]): HostFile {
  const checked = (): pulumi.Input<string> => open(subject, `the file ${file.path}`, content, "give it secret: true");
  const text = file.secret === undefined ? checked() : file.secret ? pulumi.secret(content) : content;
  return { ...file, content: template({ text }, ({ text }) => text) };
}

function unitFileOf(subject: string, name: string, content: pulumi.Input<string>): HostFile {
  const text = open(
    subject,
    `the unit ${name}`,
    content,
    "put it in a secret file, and name that file in EnvironmentFile",
  );
  const installed = template({ text }, ({ text }) =>
    /^\s*\[Install\]/m.test(text) ? text : `${text}\n[Install]\nWantedBy=multi-user.target\n`,
  );
  return { path: `/etc/systemd/system/${name}`, content: installed, restarts: name };
}

/** `layers` run from general to specific, and a later file or unit replaces one of the same path or name. */
export function extrasWorkload(subject: string, ...layers: (Extras | undefined)[]): Workload {
  const all = layers.filter((layer) => layer !== undefined);
  const files = new Map(all.flatMap((layer) => layer.files).map((file) => [file.path, file]));
  const units = new Map(all.flatMap((layer) => layer.units).map(({ name, content }) => [name, content]));
  return combine({
    packages: all.flatMap(({ packages }) => packages),
    units: [...units.keys()],
    files: [
      ...[...files.values()].map((file) => fileOf(subject, file)),
      ...[...units].flatMap(([name, content]) => (content === undefined ? [] : [unitFileOf(subject, name, content)])),
    ],
  });
}

/** The files and units that the service itself has. */
export function checkExtras(extras: Workload, { files, units, masked }: Workload): Problem[] {
  const paths = [...files, ...extras.files].map(({ path }) => path);
  const taken = [
    ...paths.filter((path, index) => index >= files.length && paths.indexOf(path) < index),
    ...extras.units.filter((unit) => [...units, ...masked].includes(unit)),
  ];
  return taken.map((name) => ({ path: ["extras"], message: `${name} is managed already`, fix: "choose another name" }));
}
