// The packages, files and units that users add to hosts.
import { z } from "zod";
import type { Problem } from "../../core/errors";
import { checked, input, mark, object, textWhere } from "../../core/schema/parts";
import { DEBIAN_PACKAGE } from "../../core/schema/patterns";
import { duplicates } from "../../core/schema/suggest";

/** Croft's own folders, the volumes, what is lost at a reboot, and the keys that Croft logs in by. */
const RESERVED =
  /^\/((etc|usr\/local\/lib|var\/lib)\/croft|storage|run|proc|sys|dev|root\/\.ssh\/authorized_keys|etc\/ssh\/ssh_host_.*|etc\/systemd\/system\/croft-[^/]*(?=$))(\/|$)/;

const packageName = textWhere(DEBIAN_PACKAGE, "must be a package's name", "use one such as prometheus-node-exporter");

const unitName = textWhere(
  /^(?=.{1,200}$)\w[\w.:-]*(@[\w.:-]+)?\.(service|timer|socket|path)$/,
  "must be the name of a service, timer, socket or path unit, with its suffix",
  "write it like agent.service",
);

/** It may hold a token, so a printed config leaves it out. */
const content = mark(input(z.string()), { secret: true });

const file = object({
  /** The file's absolute path on the host. Removing the entry deletes the file. */
  path: textWhere(
    /^(?=.{1,1000}$)(\/(?!\.\.?(\/|$))[\w.@+:=,-]{1,200})+$/,
    "must be an absolute path of letters, digits and . _ - @ + : = ,",
    "write it like /etc/agent/agent.conf",
  ).refine((path) => !RESERVED.test(path), {
    error: "must not be in Croft's own folders, on a volume or in memory, and must not be an SSH key file",
    params: { fix: "choose a place such as /etc/agent/ or /usr/local/bin/" },
  }),
  /** The file's contents. */
  content,
  /**
   * Whether only root, and `group` if set, can read the file. It must be set if `content` contains a secret.
   * @default false
   */
  secret: z.boolean().optional(),
  /** For a secret file: a Unix group that may also read it. */
  group: textWhere(
    /^[A-Za-z_][\w-]{0,31}$/,
    "must be a group's name, of at most 32 characters",
    "use one such as prometheus",
  ).optional(),
  /**
   * Whether the file is executable.
   * @default false
   */
  executable: z.boolean().optional(),
  /** The systemd unit to restart when the file changes or is removed. */
  restarts: unitName.optional(),
});

const unit = object({
  /** The systemd unit's name, including its suffix, such as `agent.service`. */
  name: unitName.refine((name) => !/^(croft-|(ssh|docker|containerd)\.)/.test(name), {
    error: "must not be one of the units that Croft runs",
    params: { fix: "choose another name; to change such a unit, add a drop-in under files" },
  }),
  /**
   * The contents of the unit file. If it has no `[Install]` section, Croft adds one that starts the unit at boot.
   * @default the unit file that a package installed
   */
  content: content.optional(),
});

type File = z.output<typeof file>;

function checkFile({ path, group, secret }: File, index: number, files: File[]): Problem[] {
  const problems: Problem[] = [];
  const add = (key: string, message: string, fix: string) =>
    problems.push({ path: ["files", index, key], message, fix });
  if (files.findIndex((other) => other.path === path) < index)
    add("path", `${path} is listed already`, "remove one of the two");
  if (files.some((other) => other.path.startsWith(`${path}/`)))
    add("path", `${path} is the folder of another file`, "give the file's own path");
  if (group !== undefined && !secret) add("group", "has an effect only on a secret", "add secret: true");
  return problems;
}

export const extras = checked(
  object({
    /**
     * Debian packages to install. Removing a package from the list does not uninstall it.
     * @example packages: ["htop", "rsync"]
     */
    packages: z.array(packageName).default([]),
    /** Files to write. Files under `/etc/apt/` are written before the packages are installed. */
    files: z.array(file).default([]),
    /** systemd units to enable and keep running. If a unit does not run, the release is rolled back. */
    units: z.array(unit).default([]),
  }),
  ({ files, units }) => [...files.flatMap(checkFile), ...duplicates(["units"], "unit", units)],
);

export type Extras = z.output<typeof extras>;
