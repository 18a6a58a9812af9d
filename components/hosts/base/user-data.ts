import { stringify } from "yaml";
import type { Problem } from "../../core/errors";
import { toBase64 } from "../../core/text";
import type { Workload } from "../workload";
import { FIREWALL_UNIT } from "./firewall";

const USER_DATA_LIMIT = 32768;

/** The part of user data that comes from other resources. */
export interface BootValues {
  /** The public key that Croft logs in with. */
  clientKey: string;
  /** The host key until first contact replaces it. It is the only secret in user data. */
  bootstrapKey: { publicKey: string; privateKey: string };
}

/** The writer leaves these characters bare, and cloud-init's reader refuses them or takes them for line breaks. */
function embedded(content: string): { content: string; encoding?: "b64" } {
  const unsafe = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/.test(content) || /^\s+$/.test(content);
  return unsafe ? { encoding: "b64", content: toBase64(content) } : { content };
}

/** A host's cloud-init. It starts only the firewall: volumes are made after boot, and units wait for a release. */
export function userData(workload: Workload, { clientKey, bootstrapKey }: BootValues): string {
  const files = [
    // To systemd, an empty unit file is a masked unit.
    ...workload.masked.map((unit) => ({ path: `/etc/systemd/system/${unit}`, content: "" })),
    ...workload.files.filter((file) => file.bootstrap && !file.secret && typeof file.content === "string"),
  ];
  const config = {
    disable_root: false,
    ssh_pwauth: false,
    ssh_authorized_keys: [clientKey],
    ssh_keys: { ed25519_private: bootstrapKey.privateKey, ed25519_public: bootstrapKey.publicKey },
    package_update: true,
    packages: workload.packages,
    write_files: files.map(({ path, content }) => ({ path, ...embedded(String(content)) })),
    runcmd: [
      ["systemctl", "daemon-reload"],
      ["systemctl", "enable", "--now", FIREWALL_UNIT],
    ],
  };
  return `#cloud-config\n${stringify(config, { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false })}`;
}

/** Checks the size in a first preview too, when the keys are unknown, by allowing more than they can need. */
export function checkUserData(workload: Workload): Problem[] {
  const room = (length: number): string => "x".repeat(length);
  const size = Buffer.byteLength(
    userData(workload, {
      clientKey: room(128),
      bootstrapKey: { publicKey: room(128), privateKey: room(640) },
    }),
  );
  if (size <= USER_DATA_LIMIT) return [];
  const message = `its user data would take up to ${size} bytes, but Hetzner allows ${USER_DATA_LIMIT}`;
  return [{ path: [], message, fix: "mark fewer files as bootstrap, as SSH delivers them all anyway" }];
}
