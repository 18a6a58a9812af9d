// Disasters and their remedies, with PostgreSQL, Garage and an app on three booted guests.
import assert from "node:assert/strict";
import fs from "node:fs";
import { Shop } from "../support/shop";
import { eventually, PLAIN_NODE, removeServers } from "../support/system";
import { inTurn, plainRow, time } from "./measure";

export async function measure(): Promise<string[][]> {
  const shop = new Shop("mart", PLAIN_NODE);
  await shop.configure();
  await shop.up();
  await shop.write("first");

  /** The seconds of a remedy, after which the data must be what it was. */
  async function recover(disaster: () => unknown, remedy: () => Promise<unknown>): Promise<number> {
    await shop.croft(["backup", "now"]);
    const before = await shop.checksums();
    await disaster();
    const seconds = await time(remedy);
    assert.deepEqual(await shop.checksums(), before);
    return seconds;
  }
  const rebuild = () => shop.up({ args: ["--refresh"] });
  let moment = "";

  const results = await inTurn(
    {
      "Servers and data volumes gone, restored from the backup volumes": () =>
        recover(() => shop.destroy(["data"]), rebuild),
      "Servers and both volumes gone, restored from S3": () => recover(() => shop.destroy(["data", "backup"]), rebuild),
      "PostgreSQL restored to a moment": () =>
        recover(
          () => ((moment = new Date().toISOString()), shop.sql("DROP TABLE orders")),
          () => shop.croft(["backup", "restore", "db", "--to", moment, "--yes"]),
        ),
      "From a commit until its WAL is in S3, which is what can be lost": async () => {
        await shop.addRows(1);
        const segment = await shop.walSegment();
        return time(() => eventually(() => shop.isArchived(segment)));
      },
      "`croft adopt` on an empty state": () =>
        recover(
          async () => {
            await shop.croft(["kit", "save"]);
            fs.rmSync(shop.project.stateFile);
            await shop.project.run(["stack", "init", shop.project.stack]);
          },
          () => shop.croft(["adopt", "--yes"]),
        ),
    },
    1,
  );
  await removeServers();
  return Object.entries(results).map(([what, seconds]) => plainRow(what, seconds, "s"));
}
