// Secrets in places that are not kept secret.
import type { Path } from "../../components/core/errors";
import { entriesAt, hcloudKind, kubernetesKind, type Resource, textAt } from "../../components/core/planned";
import { SECRET_NAME, URL_WITH_PASSWORD } from "../../components/core/schema/patterns";
import { fromBase64 } from "../../components/core/text";
import { ownUserData } from "../../components/hosts/state";
import { isOfStore } from "../../components/s3/state";
import { isRuntime, planOf } from "../../components/scans/state";
import { type Rule, type Violation, where } from "../rule";
import { literalEnv, writesConfigMap } from "../workloads";

/** A path, a reference, a nested value, a switch or a number stands where a secret could, and is none. */
const NO_SECRET = /^([/$<%{[|>]|(true|false|yes|no|on|off|null|none|\d{0,5})$)/i;

const FORMS: [string, RegExp][] = [
  ["a private key", /-----BEGIN [A-Z ]{0,20}PRIVATE KEY|AGE-SECRET-KEY-1\w{50}/],
  ["a URL with a password", URL_WITH_PASSWORD],
  [
    "a token",
    /\b(gh[pousr]_\w{36}|github_pat_\w{40}|glpat-[\w-]{20}|xox[abps]-[\w-]{20}|[sr]k_live_\w{20}|pul-[0-9a-f]{40})/,
  ],
];

/** A name, a colon or an equals sign, and a value, as in YAML, JSON, INI and shell. */
const SETTING = /(?<![\w.-])([\w.-]{1,100})["']?[ \t]*[:=][ \t]*["']?([^\s"',;]{1,200})/g;

/** What in the text looks like a secret. The answer quotes no value. */
function secretIn(name: string, value: unknown): string | undefined {
  if (typeof value !== "string") return undefined;
  const isSetting = (key: string = "", text: string = ""): boolean => SECRET_NAME.test(key) && !NO_SECRET.test(text);
  const [form] = FORMS.find(([, pattern]) => pattern.test(value)) ?? [];
  if (form ?? isSetting(name, value)) return form ?? "a value whose name suggests a secret";
  const [, key] = [...value.matchAll(SETTING)].find(([, key, text]) => isSetting(key, text)) ?? [];
  return key && `a value for ${key}`;
}

const startsWith = (path: Path, start: Path): boolean => start.every((step, index) => path[index] === step);

function judge(what: string, marked: boolean, name: string, value: unknown, fix: string): Violation[] {
  const found = marked ? "a Pulumi secret" : secretIn(name, value);
  return where(found, `${what} holds ${found}.`, fix);
}

/** Croft's user data is marked as a secret for its host key alone. */
function inUserData(resource: Resource): Violation[] {
  const { props, secrets } = resource;
  const own = ownUserData(resource);
  const rest = own ? own.text : textAt(props, "userData");
  const marked = !own && secrets.some(([key]) => key === "userData");
  const fix = "deliver it over SSH, as any process on the server can read user data";
  return judge("Its user data", marked, "", rest, fix);
}

function inConfigMap(resource: Resource): Violation[] {
  if (isRuntime(resource)) return [];
  // A store's variables are marked where its CA came from a Secret.
  const secrets = isOfStore(resource) ? [] : resource.secrets;
  const fix = planOf(resource) ? "give the scan the value under env, which goes into a Secret" : "move it to a Secret";
  return ["data", "binaryData"].flatMap((field) =>
    entriesAt(resource.props, field).flatMap(([key, value]) => {
      const text = field === "binaryData" && typeof value === "string" ? fromBase64(value) : value;
      const marked = secrets.some((path) => startsWith([field, key], path));
      return judge(`Its key ${key}`, marked, key, text, fix);
    }),
  );
}

/** A whole spec is marked if anything in it is, so only a mark on the variables counts. */
function inEnv({ props, secrets }: Resource): Violation[] {
  return literalEnv(props).flatMap(({ name, value, path }) => {
    const marked = secrets.some((mark) => mark.length >= path.length - 1 && startsWith([...path, "value"], mark));
    const fix = "put it in a Secret, and use valueFrom.secretKeyRef";
    return judge(`The variable ${String(name)}`, marked, String(name), value, fix);
  });
}

export const noPlainSecrets: Rule = {
  name: "no-plain-secrets",
  description: "No secret is in user data, a ConfigMap or a literal variable.",
  lenient: "mandatory",
  readsSecretMarks: true,
  check(resource) {
    if (hcloudKind(resource) === "Server") return inUserData(resource);
    if (kubernetesKind(resource) === undefined) return [];
    return writesConfigMap(resource) ? inConfigMap(resource) : inEnv(resource);
  },
};
