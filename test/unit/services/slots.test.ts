import { baseWorkload } from "../../../components/hosts/base/base";
import { hooksOf } from "../../../components/hosts/release/declare";
import { OWN_SLOT, type Slot, slotFor } from "../../../components/hosts/slot";
import { combine, type Workload } from "../../../components/hosts/workload";
import type { ServiceData } from "../../../components/services/backup/engine";
import { planBackups } from "../../../components/services/backup/plan";
import { restic } from "../../../components/services/backup/restic";
import { jobsWorkload } from "../../../components/services/docker/jobs/workload";
import { dockerEntrySchema } from "../../../components/services/docker/schema";
import { dockerData, dockerWorkload } from "../../../components/services/docker/workload";
import { garageEntrySchema } from "../../../components/services/garage/schema";
import { garageData, garageWorkload } from "../../../components/services/garage/workload";
import { postgresqlEntrySchema } from "../../../components/services/postgresql/schema";
import { postgresqlData, postgresqlWorkload } from "../../../components/services/postgresql/workload";
import { slotWorkload } from "../../../components/services/slot-workload";
import { valkeyEntrySchema } from "../../../components/services/valkey/schema";
import { valkeyData, valkeyWorkload } from "../../../components/services/valkey/workload";
import { BASE, PLACE, textOf } from "../../support/workloads";

const OTHER: Slot = {
  suffix: "-other",
  settings: "/other/settings",
  scripts: "/other/scripts",
  state: "/other/state",
  data: "/other/data",
  backups: "/other/backups",
  bucketFolder: "/other",
  portOffset: 10,
  lock: "/other/lock",
};

const app = {
  ...dockerEntrySchema.parse({
    ...{
      type: "docker",
      name: "web",
      image: "a:1",
      endpoints: [{ containerPort: 3000 }, { containerPort: 53, type: "udp", publicPort: 53 }],
    },
    ...{ access: { from: ["192.0.2.7"] }, jobs: [{ name: "a", schedule: "@daily", command: ["a"] }] },
    registry: { username: "u", password: "p" },
  }),
  linkedFiles: { "/etc/croft/links/db.crt": "pem" },
  linkedPorts: [{ service: "db", address: "10.0.1.2", port: 1 }],
};
const db = postgresqlEntrySchema.parse({ type: "postgresql", name: "db" });
const store = garageEntrySchema.parse({ type: "s3", name: "store", buckets: [{ name: "site", publicAccess: true }] });
const tokens = { rpcSecret: "r", adminToken: "a", domain: "store.example" };

const TYPES: Record<string, (slot: Slot) => [Workload, ServiceData]> = {
  docker: (slot) => [
    combine(dockerWorkload(slot, app, "site", [{ name: "web.example" }]), jobsWorkload(slot, app)),
    dockerData(slot),
  ],
  valkey: (slot) => [
    valkeyWorkload(slot, valkeyEntrySchema.parse({ type: "valkey", name: "queue" })),
    valkeyData(slot),
  ],
  postgresql: (slot) => [postgresqlWorkload(slot, db, { certificate: "c", key: "k" }, 60), postgresqlData(slot, db)],
  s3: (slot) => [garageWorkload(slot, store, tokens.domain, tokens), garageData(slot)],
};

function inSlot(slot: Slot, [own, data]: [Workload, ServiceData]): Workload {
  const engine = data.engine === "restic" ? restic(data.container) : data.engine;
  const endpoint = {
    url: "https://s3",
    host: "s3",
    port: "443",
    region: "r",
    accessStyle: "path",
    tls: "ca",
    ca: "pem",
  };
  const s3 = { ...endpoint, bucket: "b", accessKey: "a", secretKey: "s" };
  return slotWorkload(slot, PLACE, own, {
    slot,
    data,
    engine,
    s3,
    local: true,
    ...{ key: "k", keyId: "first", earlierNames: [], earlierKeys: "" },
    dataSize: 16,
    plan: planBackups({}),
  });
}

/** What belongs to the server or to a container's inside, and is the same in every slot. */
const SHARED =
  /\/etc\/croft\/(grants|routes|sites|outbound|firewall)|"Target": .*|\/storage\/\w+\/\.croft-other\/|(BASE_STATE|SHARED_STATE|DATA_VOLUME|BACKUP_VOLUME|SCRATCH_DISKS|RequiresMountsFor|SyslogIdentifier)=.*|croft-(firewall|proxy)\.service|^ *#.*|^croft-backup .*/gm;
const OWN =
  /\/(etc|var\/lib|usr\/local\/lib)\/croft|\/storage\/\w|croft-(app|backup|drill|garage|postgresql|valkey|relay|release|run|resume|restic)|\b(800\d|8080|5432|6379|390\d)\b|web-0\/(restic|pgbackrest)|\/(run\/postgresql|spool\/pgbackrest)(?!-)|(attach|stop|name) (app|garage)(?![-$])/;

describe.each(Object.entries(TYPES))("a service of the type %s", (_, type) => {
  const [own, other] = [OWN_SLOT, OTHER].map((slot) => inSlot(slot, type(slot)));

  test("has no name, folder, port or prefix of one slot in another", () => {
    const lines = (workload: Workload) =>
      workload.files
        .flatMap((file) => `${file.path}\n${file.restarts}\n${textOf(file)}`.replace(SHARED, "").split("\n"))
        .filter((line) => OWN.test(line));
    expect(lines(own).length).toBeGreaterThan(40);
    expect(lines(other)).toEqual([]);
  });

  test("shares no file or unit with another slot, or with the base", () => {
    const base = baseWorkload(own, BASE);
    const { files, units } = combine(base, own, other);
    expect(files).toHaveLength(base.files.length + own.files.length + other.files.length);
    expect(units).toHaveLength(base.units.length + 2 * own.units.length);
    expect(other.files.length).toBeGreaterThanOrEqual(own.files.length);
    const third = slotFor({ name: "third", server: "main" });
    expect(combine(other, inSlot(third, type(third))).files).toHaveLength(2 * other.files.length);
  });
});

describe("a plugin's workload", () => {
  const plugin = (...paths: string[]): [Workload, ServiceData] => [
    { packages: [], masked: [], units: [], ports: [], files: paths.map((path) => ({ path, content: "" })) },
    { engine: "restic", folder: "/storage/data/x", unit: "x.service" },
  ];

  test("keeps its hooks beside those of the backups", () => {
    const workload = inSlot(OWN_SLOT, plugin("/usr/local/lib/croft/finish.sh", "/usr/local/lib/croft/check.sh"));
    expect(hooksOf(OWN_SLOT, workload).map(({ stage, path }) => `${stage} ${path.replace(/.*croft./, "")}`)).toEqual([
      "check check.sh",
      "finish finish.sh",
      "restore backup/first-start.sh",
      "finish backup/after-release.sh",
    ]);
  });

  test.each([[["/etc/x", "/etc/x"]], [["/usr/local/sbin/croft-backup"]]])("is refused with %j", (paths) => {
    expect(() => inSlot(OWN_SLOT, plugin(...paths))).toThrow(`two files at ${paths[0]}`);
  });
});
