import { createHash } from "node:crypto";

/** Fails if the text holds any of the values: as it is, in base64, or as an unsalted hash. */
export function expectNoTrace(values: (string | Buffer)[], text: string): void {
  expect(values.length).toBeGreaterThan(0);
  const traces = values.flatMap((value) => {
    const forms = [Buffer.from(value), Buffer.from(Buffer.from(value).toString("base64"))];
    const hashes = forms.flatMap((form) =>
      ["md5", "sha1", "sha256"].map((algorithm) => createHash(algorithm).update(form).digest()),
    );
    const encoded = hashes.flatMap((hash) => [hash.toString("hex").slice(0, 16), hash.toString("base64").slice(0, 16)]);
    return [...forms.map((form) => JSON.stringify(form.toString()).slice(1, -1)), ...encoded];
  });
  expect(traces.filter((trace) => text.includes(trace))).toEqual([]);
}
