// PostgreSQL with 1 GB on one booted guest: its settings under pgbench, a restore beside a bare one, and a whole rebuild.
import assert from "node:assert/strict";
import { Ledger } from "../support/ledger";
import { loseServers, PLAIN_NODE, removeServers } from "../support/system";
import { inTurn, plainRow, ratioRow, time } from "./measure";

const BIN = "/usr/lib/postgresql/17/bin";
const PGBENCH = `${BIN}/pgbench -U postgres`;
const STOCK = {
  ...{ shared_buffers: "128MB", effective_cache_size: "4GB", work_mem: "4MB", maintenance_work_mem: "64MB" },
  ...{ max_connections: 100, max_locks_per_transaction: 64, max_wal_size: "1GB", min_wal_size: "80MB" },
};
const DIGEST = "SELECT count(*), sum(abalance) FROM pgbench_accounts";
const SCRATCH = "/storage/data/bare";

/** What a person would type, with all cores. It ends with a server that takes writes. */
const BARE = `install -d -m 700 -o postgres ${SCRATCH}; cd /
  runuser -u postgres -- pgbackrest --stanza main --repo 1 --pg1-path ${SCRATCH} --process-max $(nproc) --archive-mode off restore
  runuser -u postgres -- ${BIN}/postgres --config-file=/run/croft-postgresql/sized.conf --data-directory=${SCRATCH} &>/dev/null &
  until [[ $(${BIN}/psql -U postgres -Atc 'SELECT pg_is_in_recovery()' 2>&1) == f ]]; do kill -0 $!; sleep 0.1; done`;

export async function measure(): Promise<string[][]> {
  const ledger = new Ledger("bench", PLAIN_NODE);
  const { host, project, sql } = ledger;
  // That of the smallest servers. A guest sees all of its machine's.
  ledger.configure({ memory: "4Gi" });
  await project.up();
  await host.sh(`systemctl stop croft-backup.timer; ${PGBENCH} --initialize --quiet --scale 68 books`);
  assert.ok(Number(await sql("SELECT pg_database_size('books')")) > 1e9);

  async function pgbench(settings: object, stream: "start" | "stop"): Promise<number> {
    await sql("ALTER SYSTEM RESET ALL");
    for (const [name, value] of Object.entries(settings)) await sql(`ALTER SYSTEM SET ${name} = '${value}'`);
    await host.sh(`systemctl ${stream} croft-wal-stream; systemctl restart croft-postgresql`);
    const run = (seconds: number) => host.sh(`${PGBENCH} --client 8 --jobs 2 --time ${seconds} books`);
    await run(10);
    return Number(/^tps = ([\d.]+)/m.exec(await run(30))?.[1]);
  }
  const tps = await inTurn({
    stock: () => pgbench(STOCK, "start"),
    unstreamed: () => pgbench({}, "stop"),
    sized: () => pgbench({}, "start"),
  });

  /** A full backup, and then WAL to replay. Returns what the data then is. */
  async function backUpAndWrite(): Promise<string> {
    await host.sh(`systemctl stop croft-backup.timer; croft-backup now --full
      ${PGBENCH} --client 8 --jobs 2 --transactions 2500 books; croft-backup tool local check`);
    return sql(DIGEST);
  }
  async function timed(digest: string, work: () => Promise<unknown>): Promise<number> {
    const seconds = await time(work);
    assert.equal(await sql(DIGEST), digest);
    return seconds;
  }

  const digest = await backUpAndWrite();
  const restores = await inTurn({
    async bare() {
      await host.sh("systemctl stop croft-postgresql; sync");
      const seconds = await timed(digest, () => host.sh(BARE));
      await host.sh(`cd /; runuser -u postgres -- ${BIN}/pg_ctl stop --pgdata ${SCRATCH}; rm -r ${SCRATCH}`);
      return seconds;
    },
    async croft() {
      await host.sh("rm -r /storage/data/postgresql/17; sync");
      return timed(digest, () => host.sh("croft-backup restore; systemctl start croft-postgresql"));
    },
  });

  const { rebuild } = await inTurn({
    async rebuild() {
      const before = await backUpAndWrite();
      await loseServers([host], ["data"]);
      let output = "";
      const seconds = await timed(before, async () => ({ output } = await project.up({ args: ["--refresh"] })));
      console.error(output.match(/Restoring the backup.*/g)?.join("\n"));
      return seconds;
    },
  });
  await removeServers();
  return [
    ratioRow("Restoring 1 GB, beside a bare pgBackRest restore and replay", restores.croft, restores.bare, "s", 1.3),
    plainRow("The whole rebuild of that server, until `up` has ended", rebuild, "s"),
    ratioRow("pgbench with the sized settings, beside the stock ones", tps.sized, tps.stock, "tps"),
    ratioRow("The same, beside the sized settings with no stream of WAL", tps.sized, tps.unstreamed, "tps"),
  ];
}
