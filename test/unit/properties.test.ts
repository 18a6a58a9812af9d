// What holds of the pure rules for every input.
import fs from "node:fs";
import fc from "fast-check";
import { stringify } from "yaml";
import { parseTime } from "../../cli/hosts/backup";
import { loadConfig } from "../../components/config/load";
import { formatDuration, MINUTE, parseDuration, SECOND } from "../../components/core/duration";
import { shorten, toLabel } from "../../components/core/names";
import { name } from "../../components/core/schema/parts";
import { deriveGuid, isGuid } from "../../components/guid/derive";
import { resolveEndpoint } from "../../components/s3/references";
import { cronFor, isCron } from "../../components/scans/native/cron";
import { compare } from "../../components/scans/reports/compare";
import type { Finding } from "../../components/scans/model";
import { planBackups } from "../../components/services/backup/plan";
import { registryOf } from "../../components/services/docker/workload";
import { splitImage, withTag } from "../../components/services/docker/image";
import { type Candidate, checkCircles, resolveLinks } from "../../components/services/links/lookup";
import { writeConfig } from "../support/files";

const holds = <T extends [unknown, ...unknown[]]>(property: fc.IProperty<T>) => fc.assert(property, { seed: 1 });

test("a duration is the sum of its parts, and prints as no more than it is", () => {
  holds(
    fc.property(fc.nat(999), fc.nat(99), fc.integer({ min: 1, max: 9999 }), (days, hours, seconds) => {
      const total = ((days * 24 + hours) * 3600 + seconds) * SECOND;
      expect(parseDuration(`${days} days ${hours}h${seconds}s`)).toBe(total);
      const printed = parseDuration(formatDuration(total)) ?? NaN;
      expect(printed <= total && printed > total * 0.95).toBe(true);
    }),
  );
});

test("a time means the same moment in every zone", () => {
  holds(
    fc.property(fc.nat(30_000_000), fc.integer({ min: -48, max: 56 }), (minutes, quarters) => {
      const iso = (count: number) => new Date(count * MINUTE).toISOString();
      const zone = (quarters < 0 ? "-" : "+") + iso(Math.abs(quarters) * 15).slice(11, 16);
      const local = iso(minutes + quarters * 15)
        .slice(0, 16)
        .replace("T", " ");
      expect(Date.parse(parseTime(`${local} ${zone}`, 2e12))).toBe(minutes * MINUTE);
    }),
  );
});

test("any text gives a valid name or none, and long names stay distinct", () => {
  holds(
    fc.property(fc.string({ maxLength: 200, size: "max" }), (text) => {
      const label = toLabel(text);
      expect(name.safeParse(label).success).toBe(/[a-z0-9]/i.test(text));
      const names = ["a", "b"].map((end) => shorten(`x${label}${end}`, 20));
      expect(new Set(names.filter((it) => it.length <= 20 && name.safeParse(it).success)).size).toBe(2);
    }),
  );
});

test("derived GUIDs are equal only where their segments are", () => {
  const segments = fc.array(fc.constantFrom("a", "b", "ab", "a/b", "/"), { minLength: 1, maxLength: 3 });
  holds(
    fc.property(fc.uuid(), segments, segments, (parent, one, other) => {
      const [a, b] = [deriveGuid(parent, ...one), deriveGuid(parent, ...other)];
      expect([isGuid(a), a === b]).toEqual([true, one.join() === other.join()]);
    }),
  );
});

test("an endpoint is the same from its parts and from its URL", () => {
  const host = fc.oneof(fc.domain(), fc.ipV4(), fc.constant("2001:db8::1"));
  const port = fc.oneof(fc.constantFrom(80, 443), fc.integer({ min: 1, max: 65535 }));
  holds(
    fc.property(host, port, fc.constantFrom("none" as const, "webPki" as const), (host, port, tls) => {
      const endpoint = resolveEndpoint({ host, port }, tls);
      expect(endpoint).toMatchObject({ host, port, tls });
      expect(resolveEndpoint({ url: endpoint.url })).toEqual(endpoint);
    }),
  );
});

test("an image's tag can be changed whatever its registry's port", () => {
  const registry = fc.constantFrom("", "localhost/", "host:5000/", "a.example/");
  const tag = fc.oneof(fc.stringMatching(/^\w[\w.-]{0,20}$/), fc.constantFrom("", `sha256:${"a".repeat(64)}`));
  holds(
    fc.property(registry, tag, tag, (host, first, second) => {
      const image = withTag(withTag(`${host}team/app`, first), second);
      const { repository, version } = splitImage(image);
      expect([repository, version.slice(1)]).toEqual([`${host}team/app`, second]);
      expect(registryOf(image)).toBe(host.slice(0, -1) || "https://index.docker.io/v1/");
    }),
  );
});

test("an interval's schedule is one that Kubernetes takes", () => {
  const schedules = Array.from({ length: 7 * 24 * 60 }, (_, index) => cronFor((index + 1) * MINUTE) ?? []).flat();
  expect(schedules.filter(isCron)).toHaveLength(20);
  expect(new Set(schedules).size).toBe(20);
});

test("a service's backup settings win over its group's", () => {
  const hours = fc.option(fc.integer({ min: 1, max: 99 }), { nil: undefined });
  const settings = (count?: number) => ({ interval: count === undefined ? undefined : `${count}h` });
  holds(
    fc.property(hours, hours, (own, group) => {
      expect(planBackups({ backup: settings(own) }, settings(group)).interval).toBe((own ?? group ?? 6) * 3600);
    }),
  );
});

test("each finding of two runs is counted once", () => {
  const run = fc.array(fc.constantFrom("a", "b", "c").map((name) => ({ name, severity: "LOW", scan: {} }) as Finding));
  holds(
    fc.property(run, run, (current, previous) => {
      const compared = compare(current, previous, true);
      const namesOf = (findings: Finding[]) => findings.map(({ name }) => name).sort();
      expect(namesOf(compared.filter(({ change }) => change !== "fixed"))).toEqual(namesOf(current));
      expect(namesOf(compared.filter(({ change }) => change !== "new"))).toEqual(namesOf(previous));
    }),
  );
});

test("a link is refused exactly where it lies on a circle", () => {
  const names = [..."abcde"];
  const candidates = names.map((entry): Candidate => ({ kind: "service", section: "services", entry, variables: [] }));
  const graph = fc.tuple(
    ...names.map((own) =>
      fc.shuffledSubarray(
        names.filter((other) => other !== own),
        { maxLength: 2 },
      ),
    ),
  );
  holds(
    fc.property(graph, (targets) => {
      const from = (name: string) => targets[names.indexOf(name)];
      const leads = (name: string, steps: number): boolean =>
        name === "a" || (steps > 0 && from(name).some((next) => leads(next, steps - 1)));
      const linksOf = (name: string) =>
        resolveLinks({ name, links: from(name), variables: [] }, candidates, names).links;
      const refused = checkCircles("a", linksOf, new Map()).map(({ path }) => from("a")[Number(path[1])]);
      expect(refused).toEqual(from("a").filter((name) => leads(name, names.length)));
    }),
  );
});

test("an environment's variables lie over the base's, and all arrive as typed", () => {
  const file = writeConfig("");
  const value = fc.oneof(fc.constantFrom("1.10", "007", "no", "0x1F", "1e3", "~", ""), fc.string({ unit: "grapheme" }));
  const variables = fc.dictionary(
    fc.constantFrom("A", "a_b", "aB", "constructor"),
    value.filter((it) => !it.includes("${")),
  );
  holds(
    fc.property(variables, variables, (base, own) => {
      fs.writeFileSync(
        file,
        stringify({ name: "a", environmentVars: base, environments: { prod: { environmentVars: own } } }),
      );
      expect(loadConfig(file, { environment: "prod" }).environmentVars).toEqual({ ...base, ...own });
    }),
  );
});
