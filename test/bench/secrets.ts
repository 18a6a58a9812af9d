import assert from "node:assert/strict";
import { sandboxEnv, tempDir } from "../support/exec";
import { openTofu } from "../support/tofu";
import { platform, times } from "./configs";
import { inTurn, ratioRow, time } from "./measure";
import { deploy, preview, PROGRAM } from "./stack";

const COUNT = 300;

/** Applies as many passwords and Secrets with OpenTofu, and returns a function that times an unchanged plan. */
function applyWithTofu(): (...flags: string[]) => Promise<number> {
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
  return (...flags) => time(() => run("plan", "-detailed-exitcode", ...flags));
}

export async function measure(): Promise<string[][]> {
  const plan = applyWithTofu();
  const { project, count } = await deploy(platform("secrets", { secrets: COUNT }));
  const { croft, tofu, refreshing } = await inTurn({
    croft: () => preview(project, PROGRAM),
    tofu: () => plan("-refresh=false"),
    refreshing: () => plan(),
  });
  return [
    ratioRow(`${COUNT} rotating secrets (${count} resources), beside OpenTofu with no refresh`, croft, tofu, "s", 1),
    ratioRow("The same, beside OpenTofu's default plan, which refreshes", croft, refreshing, "s"),
  ];
}
