// SSH keys, as OpenSSH on a host and Croft's own client read them.
import { ECDH } from "node:crypto";
import type { Input } from "@pulumi/pulumi";
import type { z } from "zod";
import { type Fault, input, mark, textWithout } from "../../core/schema/parts";

const PASTE = "paste the whole line from a file such as id_ed25519.pub";
const NEW_KEY = "make a new key with ssh-keygen -t ed25519";
const RSA_BITS = { least: 1024, most: 16384 };

type Check = (fields: Buffer[]) => boolean;

const isEd25519: Check = ([key, ...rest]) => key?.length === 32 && rest.length === 0;

const isOnCurve =
  (name: string, curve: string): Check =>
  ([named, point, ...rest]) => {
    // OpenSSH reads only points that are not compressed, which start with 4.
    if (String(named) !== name || point?.[0] !== 4 || rest.length > 0) return false;
    try {
      return ECDH.convertKey(point, curve).length > 0;
    } catch {
      return false;
    }
  };

/** The key of a hardware token has the name of its application last. */
const onToken =
  (check: Check): Check =>
  (fields) =>
    check(fields.slice(0, -1));

/** By type: whether the fields that follow it in a key's data are such a key. */
const TYPES = new Map<string, Check>([
  ["ssh-ed25519", isEd25519],
  ["ssh-rsa", (fields) => fields.length === 2 && fields.every(([first = 0x80]) => first < 0x80)],
  ["ecdsa-sha2-nistp256", isOnCurve("nistp256", "prime256v1")],
  ["ecdsa-sha2-nistp384", isOnCurve("nistp384", "secp384r1")],
  ["ecdsa-sha2-nistp521", isOnCurve("nistp521", "secp521r1")],
  ["sk-ssh-ed25519@openssh.com", onToken(isEd25519)],
  ["sk-ecdsa-sha2-nistp256@openssh.com", onToken(isOnCurve("nistp256", "prime256v1"))],
]);

/** A key's data is a row of fields, each after its length. There are none in data that is cut short. */
function fieldsOf(base64: string): Buffer[] {
  const data = Buffer.from(base64, "base64");
  if (data.toString("base64") !== base64) return [];
  const fields: Buffer[] = [];
  for (let at = 0; at < data.length;) {
    const end = at + 4 > data.length ? Infinity : at + 4 + data.readUInt32BE(at);
    if (end > data.length) return [];
    fields.push(data.subarray(at + 4, end));
    at = end;
  }
  return fields;
}

function publicKeyFault(line: string): Fault | undefined {
  const fault = (detail: string, fix: string = PASTE): Fault => ({
    rule: `must be one public key in OpenSSH's format${detail}`,
    fix,
  });
  if (line.includes("PRIVATE KEY-----")) return fault(", and not a private key");
  if (/^-+ ?BEGIN /.test(line)) return fault(", not in PEM or PuTTY format", "convert it with ssh-keygen -i -f FILE");
  const [, type = "", base64 = ""] = /^(\S+) (\S+)(?:[ \t][^\r\n]*)?\r?\n?$/.exec(line) ?? [];
  if (type === "ssh-dss") return fault(", and not a DSA key, which the hosts' OpenSSH no longer supports", NEW_KEY);
  if (type.includes("-cert-")) return fault(", and not a certificate");
  const check = TYPES.get(type);
  if (!check && /(^|\s)(ssh|ecdsa|sk)-\S+\s+AAAA/.test(line) && !line.trim().includes("\n")) {
    const fix = "remove any options or spaces before its type, and put one plain space after it";
    return fault(", that starts with its type and a space", fix);
  }
  if (!check) return fault(", on one line that starts with its type, such as ssh-ed25519");
  const [named, ...fields] = fieldsOf(base64);
  if (named && String(named) !== type) return fault(", but its type does not match its data");
  if (!check(fields)) return fault(", but its data is truncated or damaged");
  if (type !== "ssh-rsa") return undefined;
  const bits = BigInt(`0x${fields[1]?.toString("hex")}`).toString(2).length;
  if (bits >= RSA_BITS.least && bits <= RSA_BITS.most) return undefined;
  return fault(`, with ${RSA_BITS.least} to ${RSA_BITS.most} bits for RSA`, NEW_KEY);
}

/** A person's key, for `authorized_keys`. sshd passes over a line that it cannot read, and says nothing. */
export const publicKey: z.ZodString = textWithout(publicKeyFault);

export const hostKey: z.ZodString = textWithout((line) =>
  line.startsWith("sk-")
    ? { rule: "must be a host's key, and not a hardware token's", fix: "paste its /etc/ssh/ssh_host_ed25519_key.pub" }
    : publicKeyFault(line),
);

function privateKeyFault(text: string): Fault | undefined {
  const { utils } = require("ssh2") as typeof import("ssh2");
  // A file in OpenSSH's format may hold no key at all.
  const key = utils.parseKey(text) as ReturnType<typeof utils.parseKey> | undefined;
  if (key && !(key instanceof Error) && key.isPrivateKey()) return undefined;
  return {
    rule: "must be a private key as ssh-keygen writes it, with its line breaks and no passphrase",
    fix: "give the whole text of a file such as id_ed25519, and not its path",
  };
}

export const privateKey: z.ZodType<Input<string>, Input<string>> = mark(input(textWithout(privateKeyFault)), {
  secret: true,
});
