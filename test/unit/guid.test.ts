import { deriveGuid, isGuid, randomGuid } from "../../components/guid/derive";

test("a derived GUID is the version 5 UUID that Python's uuid module gives for Korifi's recipe", () => {
  expect(deriveGuid("app", "web", "1")).toBe("1c83f759-35b1-55a9-a34c-d0151d0cb827");
});

test.each([
  ["0".repeat(32), "00000000-0000-4000-8000-000000000000"],
  ["f".repeat(32), "ffffffff-ffff-4fff-bfff-ffffffffffff"],
])("the random bytes %s get the bits of version 4", (hex, guid) => {
  expect(randomGuid(hex)).toBe(guid);
  expect([isGuid(guid), isGuid(`cf-org-${guid}`), isGuid(hex)]).toEqual([true, true, false]);
});
