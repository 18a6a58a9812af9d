// Records in pass, with a real gpg key in a folder of the test's own.
import fs from "node:fs";
import path from "node:path";
import { onPath } from "../../sandbox/tools";
import { changes, createProject, exec, tempDir } from "../support";

const env = { GNUPGHOME: tempDir(), PASSWORD_STORE_DIR: tempDir() };
const ENTRY = "acme/test/p-db";
const options = (revision: number) => ({
  env,
  program: `
    const { loadConfig, Platform } = require("pulumi-croft");
    const { db } = new Platform("p", loadConfig("cloud.yaml")).secrets;
    exports.values = [db.value("password"), db.value("token")];`,
  files: {
    "cloud.yaml": JSON.stringify({
      name: "acme",
      providers: [{ type: "pass" }],
      secrets: [{ name: "db", keys: ["password"], age: "30d", revision, static: { token: "${secret:team/token}" } }],
    }),
  },
});

// Only Debian has pass, and `npm test` needs no root.
const testWithPass = onPath("pass") ? test : test.skip;

testWithPass(
  "with pass installed, values outlive the state, an outdated store rolls nothing back, and an unreadable one stops the run",
  async () => {
    const pass = async (args: string[], input?: string) => (await exec(["pass", ...args], { env, input })).stdout;
    await exec(["gpg", "--batch", "--passphrase", "", "--quick-generate-key", "test@example.org", "future-default"], {
      env,
    });
    await pass(["init", "test@example.org"]);
    await pass(["insert", "-m", "team/token"], "from-pass\nnotes\n");

    const first = createProject(options(1));
    await first.up();
    const { values } = await first.outputs();
    expect(values).toEqual([atob(JSON.parse(await pass(["show", ENTRY])).values.password), "from-pass"]);
    for (const text of [...values, env.PASSWORD_STORE_DIR]) expect(first.stateText()).not.toContain(text);

    const second = createProject(options(1));
    await second.up();
    expect((await second.outputs()).values).toEqual(values);

    const file = path.join(env.PASSWORD_STORE_DIR, `${ENTRY}.gpg`);
    const outdated = fs.readFileSync(file);
    second.write(options(2).files);
    await second.up();
    const rotated = await pass(["show", ENTRY]);
    expect(rotated).not.toContain(btoa(values[0]));
    fs.writeFileSync(file, outdated);
    expect(changes((await second.up()).steps)).toEqual(["update p-db-record"]);
    expect(JSON.parse(await pass(["show", ENTRY]))).toEqual(JSON.parse(rotated));

    fs.writeFileSync(file, "damaged");
    expect(await createProject(options(2)).preview({ mayFail: true })).toMatchObject({
      output: expect.stringContaining(`Cannot read "${ENTRY}" from pass`),
    });
    await exec(["bash", "-c", "printf 'gr\\xfcn' | pass insert --multiline --force team/token"], { env });
    expect((await second.preview({ mayFail: true })).output).toContain('"team/token" from pass: it is not UTF-8');
    await exec(["gpgconf", "--kill", "gpg-agent"], { env });
  },
);
