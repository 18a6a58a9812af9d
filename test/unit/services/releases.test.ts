import { type Release, rollbackTarget } from "../../../cli/hosts/releases";
import { chooseImage, splitImage, withTag } from "../../../components/services/docker/image";
import { load } from "../../support/files";

const DIGEST = `sha256:${"a".repeat(64)}`;

test.each([
  ["shop", "shop", ""],
  ["host:5000/team/shop", "host:5000/team/shop", ""],
  ["host:5000/shop:1.4", "host:5000/shop", ":1.4"],
  [`shop@${DIGEST}`, "shop", `@${DIGEST}`],
  [`shop:1@${DIGEST}`, "shop", `:1@${DIGEST}`],
])("%s is a repository and a version", (image, repository, version) => {
  expect(splitImage(image)).toEqual({ repository, version });
  expect([withTag(image, "2"), withTag(image, DIGEST)]).toEqual([`${repository}:2`, `${repository}@${DIGEST}`]);
});

test.each([
  [{ image: "shop:2" }, { image: "shop", keepTag: true }, { image: "shop:2" }],
  [{ image: "shop:2" }, { image: "moved/shop", keepTag: true }, { image: "moved/shop:2" }],
  [{ image: "shop:2" }, { image: "shop:3" }, { image: "shop:3" }],
  [{ image: "shop:1", heldBack: "shop:2" }, { image: "shop:2" }, { image: "shop:1", heldBack: "shop:2" }],
  [
    { image: "shop:1", heldBack: "shop:2" },
    { image: "shop", keepTag: true },
    { image: "shop:1", heldBack: "shop:2" },
  ],
  [{ image: "shop:1", heldBack: "shop:2" }, { image: "moved/shop", keepTag: true }, { image: "moved/shop:1" }],
  [{ image: "shop:1", heldBack: "shop:2" }, { image: "shop:3" }, { image: "shop:3" }],
  [{ image: "shop:1", heldBack: "shop:2" }, { image: "shop:1" }, { image: "shop:1" }],
])("after %j, asking for %j gives %j", (old, wanted, chosen) => {
  expect(chooseImage("web-0", old, wanted)).toEqual(chosen);
});

describe("a rollback", () => {
  /** Oldest first. `1<2` is image 1 after a rollback from 2. */
  const target = (history: string, to?: string) => {
    const kept = history.split(" ").map((entry, index): Release => {
      const [image, rolledBackFrom] = entry.split("<").map((tag) => `shop:${tag}`);
      return { release: index + 1, time: "", image, rolledBackFrom };
    });
    return rollbackTarget(kept.reverse(), to).replace("shop:", "");
  };

  test("goes to the image before, and never back to one that was left", () => {
    expect(["a b b", "a b c b<c", "a b c b<c d"].map((history) => target(history))).toEqual(["a", "a", "b"]);
    for (const history of ["a a", "a b a<b", "a b c b<c a<c"])
      expect(() => target(history)).toThrow("no earlier image");
  });

  test("goes to any kept release by its number or tag, and to the image that was left", () => {
    expect(target("a b a<b", "2")).toBe("b");
    expect([target("a b", "a"), target("a<b", "b"), target("a<b", "shop:b"), target("70 80", "70")]).toEqual([
      "a",
      "b",
      "b",
      "70",
    ]);
    expect(() => target("a b", "3")).toThrow(/no release or tag 3.*2 {2}shop:b/s);
  });
});

const web = { type: "docker", name: "web", image: "shop:1", endpoints: [{ containerPort: 80 }] };
const worker = { type: "docker", name: "worker", from: "web", endpoints: [{ containerPort: 80 }] };
const file = (path: string, more = {}) => [{ ...web, extras: { files: [{ path, content: "", ...more }] } }];

test.each<[string, object[], object?]>([
  ["image: is required", [{ type: "docker", name: "web" }]],
  ["image: already has a tag", [{ ...web, tag: "2" }]],
  ["must be an image's tag", [{ ...web, image: "shop", tag: "feature/x" }]],
  ['did you mean "web"', [web, { ...worker, from: "wbe" }]],
  ['no other docker service named "worker"', [worker, web].map((it) => ({ ...it, image: undefined, from: "worker" }))],
  ['"worker" has no image of its own', [web, worker, { ...worker, name: "third", from: "worker" }]],
  ['release: cannot be used together with "from"', [web, { ...worker, release: ["migrate"] }]],
  ['"worker" links back to "web"', [{ ...web, links: ["worker"] }, worker]],
  ["fix: write it like [bin/migrate, --all]", [{ ...web, release: "bin/migrate --all" }]],
  ["must be an absolute path", file("/etc/a b")],
  ["must be an absolute path", file("/etc/../storage/x")],
  ["must not be in Croft's own folders", file("/etc/croft/image")],
  ["must not be in Croft's own folders", file("/root/.ssh/authorized_keys")],
  ["add secret: true", file("/etc/a", { group: "adm" })],
  ["with its suffix", [{ ...web, extras: { units: [{ name: "agent" }] } }]],
  ["units that Croft runs", [{ ...web, extras: { units: [{ name: "croft-app.service" }] } }]],
  ["must be a package's name", [{ ...web, extras: { packages: ["--purge"] } }]],
  [
    "with no user and no port",
    [web],
    { jumpHost: { host: "a@b:22", user: "a", hostKey: "ssh-ed25519 A", privateKey: "k" } },
  ],
])("a config is refused with: %s", (message, services, hosts = {}) => {
  expect(() => load(JSON.stringify({ name: "acme", hosts, services }))).toThrow(message);
});
