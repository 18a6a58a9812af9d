import assert from "node:assert/strict";
import { sandboxEnv, tempDir } from "../support/exec";
import { openTofu } from "../support/tofu";
import { platform, times } from "./configs";
import { inTurn, ratioRow, time } from "./measure";
import { deploy, preview, PROGRAM, TUNING } from "./stack";

const COUNT = 300;

/** Applies as many passwords and Secrets with OpenTofu, and returns a function that times an unchanged plan. */
function applyWithTofu(): () => Promise<number> {
  const tofu = openTofu(tempDir(), ["random", "kubernetes"]);
  const each = (make: (name: string) => object) =>
    Object.fromEntries(times(COUNT, (index) => [`secret-${index}`, make(`secret-${index}`)]));
  const resource = {
    random_password: each(() => ({ length: 32, special: false })),
    kubernetes_secret_v1: each((name) => ({
      metadata: { name, namespace: "default" },
      data: { password: `\${random_password.${name}.result}` },
    })),
  };
  const provider = { kubernetes: { config_path: sandboxEnv.KUBECONFIG } };
  tofu.write("secrets.tf.json", JSON.stringify({ provider, resource }));
  const run = (...args: string[]) => {
    const { status, stdout, stderr } = tofu.run(...args, "-no-color");
    assert.equal(status, 0, stdout + stderr);
  };
  run("apply", "-auto-approve");
  return () => time(() => run("plan", "-detailed-exitcode"));
}

/** The same two resources for each secret in Pulumi, with Croft's tuning and none of its components. */
const TWO_EACH = `${TUNING}
const [random, k8s] = [require("@pulumi/random"), require("@pulumi/kubernetes")];
for (let index = 0; index < ${COUNT}; index++) {
  const name = "plain-" + index;
  const { result } = new random.RandomPassword(name, { length: 32, special: false });
  new k8s.core.v1.Secret(name, { metadata: { name, namespace: "default" }, stringData: { password: result } });
}`;

export async function measure(): Promise<string[][]> {
  const plan = applyWithTofu();
  const { project, count } = await deploy(platform("secrets", { secrets: COUNT }));
  const floor = await deploy("", TWO_EACH);
  const { croft, tofu, plain } = await inTurn(
    { croft: () => preview(project, PROGRAM), tofu: plan, plain: () => preview(floor.project, TWO_EACH) },
    7,
  );
  return [
    ratioRow(`Preview of ${COUNT} rotating secrets (${count} resources), beside OpenTofu's plan`, croft, tofu, "s", 1),
    ratioRow(`A plain Pulumi program with OpenTofu's ${2 * COUNT} resources, beside that plan`, plain, tofu, "s"),
  ];
}
