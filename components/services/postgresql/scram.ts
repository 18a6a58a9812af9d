// Passwords are hashed here, by RFC 7677, so that the server never sees one.
import { createHash, createHmac, pbkdf2Sync, randomBytes } from "node:crypto";

export function verifierOf(password: string, salt: Buffer = randomBytes(16), rounds: number = 4096): string {
  const salted = pbkdf2Sync(password.normalize("NFKC"), salt, rounds, 32, "sha256");
  const key = (name: string): Buffer => createHmac("sha256", salted).update(name).digest();
  const stored = createHash("sha256").update(key("Client Key")).digest("base64");
  return `SCRAM-SHA-256$${rounds}:${salt.toString("base64")}$${stored}:${key("Server Key").toString("base64")}`;
}

export function verifies(verifier: string | null, password: string): boolean {
  const [, rounds, salt] = /^SCRAM-SHA-256\$([1-9]\d{0,5}):([^$]+)\$/.exec(verifier ?? "") ?? [];
  return salt !== undefined && verifierOf(password, Buffer.from(salt, "base64"), Number(rounds)) === verifier;
}
