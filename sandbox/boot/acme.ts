import path from "node:path";
import { httpRequest } from "../../components/core/http";
import { readIfPresent, writeFile } from "../files";
import { writeCertificate } from "../world/certificates";
import type { Context, Part } from "../world/part";
import { ACME, OUTSIDE } from "./addresses";
import { trustFile } from "./guest-files";

const PORT = 14000;
const MANAGEMENT = "127.0.0.1:15000";

/** Pebble, which validates each challenge against the guest that DNS names. */
export async function startAcme({ dir, world, supervisor }: Context): Promise<Part> {
  const { cert, key } = writeCertificate(path.join(dir, "acme"), world.ca, [ACME, "127.0.0.1"]);
  const pebble = {
    listenAddress: `${OUTSIDE}:${PORT}`,
    managementListenAddress: MANAGEMENT,
    certificate: cert,
    privateKey: key,
    httpPort: 80,
    tlsPort: 443,
  };
  const config = writeFile(path.join(dir, "acme", "pebble.json"), JSON.stringify({ pebble }));
  supervisor.start("pebble", ["-config", config, "-dnsserver", `${OUTSIDE}:53`], {
    // Pebble 2.4 takes two locks in both orders, so a poll beside new orders can hang it for good. On one thread, that
    // needs a pre-emption between the two, which is far less likely.
    GOMAXPROCS: "1",
    PEBBLE_VA_NOSLEEP: "1",
    PEBBLE_WFE_NONCEREJECT: "0",
    PEBBLE_AUTHZREUSE: "0",
  });
  let root = "";
  await supervisor.until("Pebble", async () => {
    root = (await httpRequest(`https://${MANAGEMENT}/roots/0`, { ca: world.ca.cert })).body.toString();
    return root.includes("BEGIN CERTIFICATE");
  });

  // Pebble makes a new root at each start, and volumes still hold certificates from the earlier ones.
  const trusted = (readIfPresent(trustFile(dir)) ?? world.ca.cert) + root;
  const file = writeFile(trustFile(dir), trusted, 0o644);
  const url = `https://${ACME}:${PORT}/dir`;
  return {
    lines: [["ACME", `real: Pebble at ${url}`]],
    env: {
      CROFT_SANDBOX_ACME_URL: url,
      CROFT_SANDBOX_CA: trusted,
      CROFT_SANDBOX_CA_FILE: file,
      NODE_EXTRA_CA_CERTS: file,
      SSL_CERT_FILE: file,
      CURL_CA_BUNDLE: file,
    },
  };
}
