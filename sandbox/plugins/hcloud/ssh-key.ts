import { z } from "zod";
import { kind } from "../kind";
import { md5Fingerprint } from "../tls/openssh";
import { demand, fieldsOf, labels, records, refuse } from "./api";

export const sshKeys = records("sshKeys", "SSH key", fieldsOf);

function fingerprintOf(publicKey: string): string {
  const { utils }: typeof import("ssh2") = require("ssh2");
  const key = /^(ssh|ecdsa)-\S+ \S+[^\n]*$/.test(publicKey.trim()) && utils.parseKey(publicKey.trim());
  demand(key && !(key instanceof Error), "public_key", "must be one public key in OpenSSH's format");
  return md5Fingerprint(key.getPublicSSH());
}

export const SshKey = kind({
  inputs: { name: z.string(), publicKey: z.string(), labels },
  replaces: ["publicKey"],
  computed: ["fingerprint"],
  autoName: "framework",
  import: sshKeys.reading.import,
  read(id) {
    if (!/^\d+$/.test(id)) throw new Error(`Could not parse resource ID "${id}"`);
    return sshKeys.reading.read(id);
  },
  create: (inputs) =>
    sshKeys.create((project) => {
      const fingerprint = fingerprintOf(inputs.publicKey);
      if (project.sshKeys.some((key) => key.fingerprint === fingerprint)) {
        refuse("uniqueness_error", "SSH key with the same fingerprint already exists");
      }
      return { ...inputs, fingerprint };
    }),
  update: (id, { name, labels }) => sshKeys.update(id, (key) => Object.assign(key, { name, labels })),
  delete: sshKeys.delete,
});
