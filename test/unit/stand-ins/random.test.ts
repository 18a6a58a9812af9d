// What the comparison with upstream cannot see: Pulumi's secrets, unknowns and imports.
import { random } from "../../../sandbox/plugins/random/provider";
import { isSecret, type Props, secret, UNKNOWN } from "../../../sandbox/plugins/values";
import { drive, type Made } from "../../support/plugin-driver";

const driver = drive("random", random);

test.each<[string, Props, string[]]>([
  ["RandomPassword", { length: 8 }, ["bcryptHash", "result"]],
  ["RandomBytes", { length: 8 }, ["base64", "hex"]],
  ["RandomString", { length: 8, overrideSpecial: secret("_") }, ["overrideSpecial"]],
  ["RandomId", { byteLength: 8 }, []],
])("the secret outputs of a %s", async (kind, inputs, expected) => {
  const { olds } = (await driver.create(kind, inputs)).state;
  expect(
    Object.keys(olds)
      .filter((key) => isSecret(olds[key]))
      .sort(),
  ).toEqual(expected);
});

test("a preview knows no value, and an unknown keeper replaces", async () => {
  expect((await driver.create("RandomUuid", {}, true)).outputs.result).toBe(UNKNOWN);
  const made = await driver.create("RandomUuid", { keepers: { generation: "1" } });
  expect(await driver.plan(made, { keepers: { generation: UNKNOWN } })).toBe("replace");
});

test("an imported password is kept only with the default inputs", async () => {
  const imported = (await driver.import("RandomPassword", "abcdef")) as Made;
  expect(imported).toMatchObject({ id: "none", outputs: { result: "abcdef" } });
  expect(await driver.plan(imported, { length: 6 })).toBe("same");
  expect(await driver.plan(imported, { special: false })).toBe("replace");
});

test("an imported id keeps its prefix", async () => {
  expect((await driver.import("RandomId", "web-,AQI"))?.outputs).toMatchObject({ hex: "web-0102", dec: "web-258" });
  await expect(driver.import("RandomId", "not base64")).rejects.toThrow("not valid");
});
