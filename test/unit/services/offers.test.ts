import { adviseOnOrder, checkOrder, offersOf, pickOffer } from "../../../components/hosts/hetzner/offers";
import { SERVER_TYPES } from "../../../sandbox/plugins/hcloud/catalog";

const NOW = Date.parse("2026-06-01T00:00:00Z");
/** `gone` matches `TYPE LOCATION`. */
const without = (gone: RegExp) =>
  offersOf(
    SERVER_TYPES.map((type) => ({
      ...type,
      locations: type.locations.map((name) => ({
        name,
        available: !gone.test(`${type.name} ${name}`),
        unavailableAfter: "",
      })),
    })),
    NOW,
  );
const order = { type: "cx23", location: "fsn1", choices: ["fsn1", "nbg1", "hel1"] };

test.each([
  ["in one location", /^cx23 (fsn1|nbg1)/, {}, /^set "hetznerLocation: hel1"; or set "hetznerInstanceType: cx33"/],
  ["for a service that cannot move", /^cx23 fsn1/, { choices: [] }, /^set "hetznerInstanceType: cx33"/],
  ["with its family, and ARM is not", /^cx/, {}, /^set "hetznerInstanceType: cpx22" \(x86, 2 vCPUs, 4 GB/],
  ["and is ARM", /^cax11/, { type: "cax11" }, /^set "hetznerInstanceType: cx23" \(x86/],
  ["and its location is closed", /^cx|fsn1/, {}, /^set "hetznerLocation: nbg1" and "hetznerInstanceType: cpx22"/],
  ["and so is all else", /./, {}, /^try again later/],
  ["for a resize", /^cx/, { type: "cx33", resizes: { name: "a", primaryDiskSize: 80 } }, /^set "\w+: cpx32"/],
])("a type is sold out %s", (_, gone, change, fix) => {
  expect(checkOrder(without(gone), { ...order, ...change })).toMatchObject([{ fix: expect.stringMatching(fix) }]);
});

test("a type that is on sale passes, and one that Hetzner lacks is named", () => {
  expect(checkOrder(without(/nbg1/), order)).toEqual([]);
  expect(checkOrder(without(/nbg1/), { ...order, type: "cx22" })[0].message).toMatch(/no type cx22.*nbg1: none/s);
});

test("a resize needs the disk that the server has, and not that of its type", () => {
  const resize = (primaryDiskSize: number) =>
    checkOrder(without(/^$/), { ...order, resizes: { name: "a", primaryDiskSize } });
  expect([resize(40).length, resize(80).length]).toEqual([0, 1]);
});

test("a type that was withdrawn is not on sale, whatever else the list says", () => {
  const locations = [
    { name: "fsn1", available: true, unavailableAfter: "2026-01-01T00:00:00Z" },
    { name: "nbg1", available: true, unavailableAfter: "2027-01-01T00:00:00Z" },
  ];
  expect(offersOf([{ ...SERVER_TYPES[0], locations }], NOW)[0].locations).toEqual(["nbg1"]);
});

test.each([
  ["fsn1", "nbg1"],
  ["nbg1", "hel1"],
  ["hel1", "fsn1"],
])("the advice for an order that fails in %s is %s, or another type", (location, next) => {
  expect(adviseOnOrder(without(/^$/), { ...order, location })).toContain(
    `resource_unavailable: set "hetznerLocation: ${next}"; or set "hetznerInstanceType: cx33"`,
  );
});

test.each([
  [/^$/, {}, { type: "cx23", location: "fsn1" }],
  [/^cx23 fsn1/, {}, { type: "cx23", location: "nbg1" }],
  [/^cx/, {}, { type: "cpx12", location: "fsn1" }],
  [/^$/, { location: "ash" }, { type: "cpx11", location: "ash" }],
  [/fsn1/, { type: "cax11" }, { type: "cax11", location: "nbg1" }],
  [/fsn1/, { location: "fsn1" }, undefined],
])("with %s sold out, a smoke test that asks for %j gets %j", (gone, wanted, picked) => {
  expect(pickOffer(without(gone), wanted)).toEqual(picked);
});
