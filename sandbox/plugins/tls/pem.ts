export function pem(label: string, der: Buffer): string {
  const lines = der.toString("base64").replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN ${label}-----\n${lines}-----END ${label}-----\n`;
}

/** The content of the first block, which must have one of the labels. */
export function unpem(text: string, ...labels: string[]): Buffer {
  const [, label, body = ""] = /^-----BEGIN ([^-]+)-----([^-]*)-----END \1-----/m.exec(text) ?? [];
  if (label === undefined) throw new Error(`failed to decode PEM of expected type ${labels.join(" or ")}`);
  if (!labels.includes(label)) throw new Error(`invalid PEM type: expected ${labels.join(" or ")}, got ${label}`);
  return Buffer.from(body, "base64");
}
