import { formatOf, ringAfter } from "../../../components/hosts/base/watch/alerts";
import { provider as setup, type SetupProps } from "../../../components/hosts/base/setup-provider";
import { planBackups } from "../../../components/services/backup/plan";
import { mistakes } from "../../support/files";

test.each([
  ["https://hooks.slack.com/services/T0/B0/x", "slack"],
  ["https://discord.com/api/webhooks/1/x", "discord"],
  ["https://canary.discordapp.com/api/v10/webhooks/1/x?thread_id=2", "discord"],
  ["https://discord.com/api/webhooks/1/x/slack", "slack"],
  ["https://ann:pw@ntfy.sh/ops", "ntfy"],
  ["https://chat.example/?next=https://hooks.slack.com/", "json"],
  ["https://ntfy.sh.example/ops", "json"],
])("%s takes the format %s", (url, format) => expect(formatOf(url)).toBe(format));

test("each server is the first of exactly one other's ring", () => {
  const all = ["c", "a", "d", "b"].map((server) => ({ server, privateAddress: "", service: "" }));
  const rings = all.map(({ server }) =>
    ringAfter(server, all)
      .map((it) => it.server)
      .join(""),
  );
  expect(rings).toEqual(["dab", "bcd", "abc", "cda"]);
});

test.each([
  ["alerts: { webhooks: [hooks.slack.com/hush] }", "must be an http or https URL"],
  ["alerts: { webhooks: [{ url: hooks.slack.com/hush }] }", "must be an http or https URL"],
  ["alerts: { webhooks: https://chat.example/hush }", "list"],
  ["alerts: { webhooks: [{ url: 'https://chat.example/hush', format: slak }] }", "slack"],
  ["alerts: { webhooks: [] }", "has no destination for alerts"],
  ["alerts: { heartbeatUrl: 'https://monitor.example/hush/{host}' }", "other than {server}"],
  ["metrics: true", "allowFrom"],
  ["backup: { drillInterval: 0 }", "false for no drills"],
  ["metrics: { allowFrom: [0.0.0.0/0] }", "must be a private"],
  ["backup: { drillInterval: never }", "false for no drills"],
])("hosts: { %s } is refused, and no URL is repeated", (keys, words) => {
  const said = JSON.stringify(mistakes(`name: acme\nhosts: { ${keys} }`));
  expect(said).toContain(words);
  expect(said).not.toContain("hush");
});

test("a new keyRevision under hosts also reaches a service that has its own", () => {
  const revisions = [
    [1, "own"],
    [2, "own"],
    [2, "next"],
  ].map(([all, own]) => planBackups({ backup: { keyRevision: own } }, { keyRevision: all }).keyRevision);
  expect([new Set(revisions).size, planBackups({}).keyRevision]).toEqual([3, undefined]);
});

test("a host of format version 1 needs one up before its SSH key can rotate", async () => {
  const olds = { server: "web-0", volumes: [] } as unknown as SetupProps;
  await expect(setup.diff?.("id", olds, { ...olds, keyRevision: "2" })).rejects.toThrow(
    "once without hosts.keyRevision",
  );
  await expect(setup.diff?.("id", olds, { ...olds, keyRevision: "" })).resolves.toMatchObject({ changes: true });
});
