// Gives the same cases to the random and tls stand-ins and to the Terraform providers that the official plugins wrap.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { compareSync } from "bcryptjs";
import { mapValues } from "../../../components/core/values";
import { random } from "../../../sandbox/plugins/random/provider";
import { tls } from "../../../sandbox/plugins/tls/provider";
import { isObject, type Props, type Value } from "../../../sandbox/plugins/values";
import { CheckFailed, drive } from "../../support/plugin-driver";
import { openTofu } from "../../support/tofu";
import { type Case, CASES, FIXTURES } from "./upstream-cases";
import { inspectors } from "./upstream-forms";

type Outcome = { refused: "at preview" | "at create" } | { outputs: Props } | { plan: string };

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "croft-upstream-"));
const drivers = { random: drive("random", random), tls: drive("tls", tls) };
const fixtures: Props = {};
const upstream: Outcome[] = [];
let inspect: ReturnType<typeof inspectors>;

const filled = (inputs: Props) => mapValues(inputs, (value) => fixtures[String(value)] ?? value);

/** Renames keys at every depth, and drops what is not set. */
function rename(props: Props, change: (key: string) => string): Props {
  const set = Object.entries(props).filter(([, value]) => value !== null && value !== undefined);
  return Object.fromEntries(set.map(([key, value]) => [change(key), isObject(value) ? rename(value, change) : value]));
}
const snake = (key: string) =>
  key
    .replace("streetAddresses", "streetAddress")
    .replace(/(?<!^)[A-Z]/g, "_$&")
    .toLowerCase();
const camel = (key: string) =>
  key.replace("street_address", "street_addresses").replace(/_(.)/g, (_all, letter: string) => letter.toUpperCase());

async function makeFixtures(): Promise<void> {
  const make = async (kind: string, inputs: Props) => (await drivers.tls.create(kind, filled(inputs))).outputs;
  for (const [name, inputs] of Object.entries(FIXTURES.keys)) {
    const key = await make("PrivateKey", inputs);
    fixtures[`@${name}`] = key.privateKeyPem;
    if (name === "p256")
      Object.assign(fixtures, { "@pkcs8": key.privateKeyPemPkcs8, "@openssh": key.privateKeyOpenssh });
  }
  fixtures["@request"] = (await make("CertRequest", FIXTURES.request)).certRequestPem;
  fixtures["@ca"] = (await make("SelfSignedCert", FIXTURES.ca)).certPem;
  fixtures["@leaf"] = (await make("SelfSignedCert", { ...FIXTURES.ca, isCaCertificate: false })).certPem;
}

function askUpstream(): void {
  const tofu = openTofu(folder);
  const declare = (index: number, kind: string, inputs: Props) =>
    tofu.declare(`r${index}`, snake(kind.startsWith("Random") ? kind : `Tls${kind}`), rename(filled(inputs), snake));
  CASES.forEach(([kind, inputs], index) => declare(index, kind, inputs));
  const { refused: invalid } = tofu.plan();
  const { refused: failed, outputs } = tofu.apply();
  CASES.forEach(([kind, inputs, edits], index) => edits && declare(index, kind, { ...inputs, ...edits }));
  const { refused: badEdits, actions } = tofu.plan();

  CASES.forEach(([, , edits], index) => {
    const name = `r${index}`;
    const { subject, ...values } = outputs.get(name) ?? {};
    if ([...invalid, ...badEdits].includes(name)) upstream.push({ refused: "at preview" });
    else if (failed.includes(name)) upstream.push({ refused: "at create" });
    else if (edits) upstream.push({ plan: actions.get(name) ?? "same" });
    else upstream.push({ outputs: rename({ ...values, subject: (subject as Value[] | undefined)?.[0] }, camel) });
  });
}

async function askStandIn([kind, inputs, edits]: Case): Promise<Outcome> {
  const driver = drivers[kind.startsWith("Random") ? "random" : "tls"];
  try {
    const made = await driver.create(kind, filled(inputs));
    if (edits) return { plan: await driver.plan(made, filled(edits)) };
    // Pulumi needs an id, and upstream's random_bytes has none.
    return { outputs: rename({ ...made.outputs, id: kind === "RandomBytes" ? undefined : made.id }, String) };
  } catch (error) {
    if (error instanceof TypeError) throw error;
    return { refused: error instanceof CheckFailed ? "at preview" : "at create" };
  }
}

const comparable = (outcome: Outcome | undefined) =>
  outcome && "outputs" in outcome ? { outputs: inspect.formOf(outcome.outputs) } : outcome;

beforeAll(async () => {
  inspect = inspectors(folder);
  await makeFixtures();
  askUpstream();
});
afterAll(() => fs.rmSync(folder, { recursive: true, force: true }));

const show = (props: Props) => JSON.stringify(props, (_key, value: Value) => value ?? null);
const titled = CASES.map(([kind, inputs, edits], index) => ({
  title: `${kind} ${show(inputs)}${edits ? ` then ${show(edits)}` : ""}`,
  index,
}));

test.each(titled.map(({ title, index }) => [title, index] as const))("%s", async (_title, index) => {
  expect(comparable(await askStandIn(CASES[index] as Case))).toEqual(comparable(upstream[index]));
});

test("the cases reach every outcome", () => {
  const seen = upstream.map((outcome) => ("outputs" in outcome ? "made" : Object.values(outcome)[0]));
  expect(new Set(seen)).toEqual(new Set(["made", "at preview", "at create", "same", "update", "replace"]));
});

test("a password's bcrypt hash is its own", async () => {
  const { outputs } = await drivers.random.create("RandomPassword", { length: 20 });
  expect(compareSync(String(outputs.result), String(outputs.bcryptHash))).toBe(true);
});

test.each(["@rsa", "@p384", "@ed25519"])("openssl verifies a server's chain from a CA with the key %s", async (key) => {
  const authority = { ...FIXTURES.ca, privateKeyPem: key, allowedUses: ["cert_signing"] };
  const ca = (await drivers.tls.create("SelfSignedCert", filled(authority))).outputs.certPem;
  const terms = { validityPeriodHours: 1, allowedUses: ["digital_signature", "server_auth"] };
  const inputs = filled({ ...terms, certRequestPem: "@request", caCertPem: ca, caPrivateKeyPem: key });
  const leaf = (await drivers.tls.create("LocallySignedCert", inputs)).outputs.certPem;
  const options = ["-purpose", "sslserver", "-verify_hostname", "www.shop.example", "-verify_ip", "2001:db8::1"];
  expect(inspect.verifyChain(String(ca), String(leaf), ...options)).toBe("stdin: OK");
});
