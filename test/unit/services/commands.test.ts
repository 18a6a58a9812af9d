import { spawnSync } from "node:child_process";
import { reportOf } from "../../../cli/hosts/job";
import { printable } from "../../../cli/table";
import { entryOf, journalsOf } from "../../../cli/logs/logs";
import { serversToUpdate } from "../../../cli/hosts/maintain";
import { choose, chooseService, servicesAmong } from "../../../cli/hosts/select";
import { slotFor } from "../../../components/hosts/slot";
import type { StackHost } from "../../../components/services/state";
import { CROFT } from "../../support/exec";

const host = (service: string, instance: number, renderTo?: string) =>
  ({ service, instance, server: `a-b-${service}-${instance}`, renderTo }) as StackHost;
const all = [host("db", 0), host("web", 0), host("web", 1), host("paper", 0, "hosts")];

test("hosts are chosen by service, server or instance, and a rendered one never is", () => {
  expect(choose(all, undefined)).toEqual(all.slice(0, 3));
  expect(choose(all, "web")).toEqual([all[1], all[2]]);
  expect(choose(all, "web", 1)).toEqual([all[2]]);
  expect(choose(all, "a-b-web-1")).toEqual([all[2]]);
  expect(() => choose(all, "wbe")).toThrow('did you mean "web"?');
  expect(() => choose(all, "web", 2)).toThrow("only: 0, 1");
  expect(() => choose(all, "paper")).toThrow("only rendered");
  expect(() => choose([], undefined)).toThrow("no hosts");
});

describe("on shared servers", () => {
  const on = (sharedServer: string, service: string, secrets?: string[]) =>
    ({
      ...{ ...host(sharedServer, 0), service, sharedServer, release: secrets && { units: [], secrets } },
      ...(service !== sharedServer && { slot: slotFor({ name: service, server: sharedServer }) }),
    }) as StackHost;
  const [main, web, admin] = [on("main", "main", []), on("main", "web", ["hush"]), on("main", "web-admin", ["shh"])];
  // A move of web to edge has failed.
  const [edge, empty] = [on("edge", "edge", []), on("edge", "web")];
  const hosts = [edge, main, empty, web, admin];

  test("a server's name stands for its services, and a service is where it has a release", () => {
    expect(servicesAmong(choose(hosts, "main"))).toEqual([web, admin]);
    expect(chooseService(hosts, "web")).toEqual([web]);
    expect(() => chooseService(hosts, "main")).toThrow("name one of: web, web-admin");
  });

  test("an update never restarts a neighbour that was not named", () => {
    expect([serversToUpdate(hosts, "main"), serversToUpdate(hosts, undefined)]).toEqual([[main], [edge, main]]);
    expect(() => serversToUpdate(hosts, "web-admin")).toThrow("run croft update main");
  });

  test("a server's journal is read once, and each line is its own service's, less the secrets of all", () => {
    const [journal, other] = journalsOf(hosts, choose(hosts, "main"));
    const line = { __REALTIME_TIMESTAMP: "0", MESSAGE: "hush shh", _SYSTEMD_UNIT: "croft-svc-web_admin-app.service" };
    expect(other).toBeUndefined();
    expect(entryOf(JSON.stringify(line), journal)).toMatchObject({ host: admin, message: "[secret] [secret]" });
  });
});

test("what a host prints shows no secret, and cannot steer the terminal", () => {
  const line = JSON.stringify({ __REALTIME_TIMESTAMP: "1000000", MESSAGE: [...Buffer.from("é hush \x1b[2J")] });
  const { time, message } = entryOf(line, { host: all[0], tenants: [], secrets: ["hush"] });
  expect([time, printable(message)]).toEqual(["1970-01-01T00:00:01.000Z", "é [secret]  [2J"]);
  const { facts, text } = reportOf(0, "fact\tunit\tapp\tactive\napp failed", ["app"]);
  expect([facts("unit"), text]).toEqual([[["app", "active"]], "[secret] failed"]);
});

test("help lists the exit statuses, and loads neither the SSH client nor the Pulumi SDK", () => {
  const [, croft] = CROFT;
  const probe = `process.on("exit", () => console.log(Object.keys(require.cache).filter((it) => /ssh2|@pulumi/.test(it)).length))`;
  const { stdout } = spawnSync(
    "node",
    ["-e", `${probe}; require(${JSON.stringify(croft)})`, "--", "status", "--help"],
    { encoding: "utf8" },
  );
  expect(stdout).toMatch(/Usage: croft status.*Exit status: 0, 2 if .*\n0\n$/s);
});
