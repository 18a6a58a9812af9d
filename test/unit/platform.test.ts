import * as pulumi from "@pulumi/pulumi";
import { Platform } from "../../components/platform";
import { load } from "../support/files";

/** The options of the namespace that a config declares. */
async function namespaceOptions(config: string) {
  await pulumi.runtime.setMocks(
    { newResource: ({ name, inputs }) => ({ id: name, state: inputs }), call: () => ({}) },
    "p",
    "s",
    true,
  );
  let found: pulumi.ResourceOptions | undefined;
  const note = ({ type, opts }: pulumi.ResourceTransformationArgs) =>
    void (type.endsWith(":Namespace") && (found = opts));
  new Platform("p", load(`name: acme\n${config}`), { transformations: [note] });
  await pulumi.runtime.disconnect();
  return found && { protect: found.protect, retainOnDelete: found.retainOnDelete };
}

const claim = (rest = "") =>
  `namespace: ns\ns3: { buckets: [{ name: b, claim: { storageClass: rook, tls: none }, ${rest} }] }`;

test.each([
  ["namespace: ns", { protect: true }],
  ["namespace: ns\nprotect: false", {}],
  ["namespace: default", undefined],
  ["namespace: ns\ncreateNamespace: false", undefined],
  [claim(), { protect: true }],
  [`protect: false\n${claim("protect: true")}`, { protect: true }],
  [`protect: false\n${claim()}`, {}],
  [claim("onDelete: retain"), { retainOnDelete: true }],
])("the namespace of %j is kept while the platform or a claim in it is protected", async (config, expected) => {
  expect(await namespaceOptions(config)).toEqual(expected);
});
