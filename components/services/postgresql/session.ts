// The superuser's sessions.
import type { Duplex } from "node:stream";
import { Client, DatabaseError, escapeIdentifier } from "pg";
import { CroftError, messageOf } from "../../core/errors";
import { ServiceDown } from "../../hosts/ssh/step-provider";
import type { Dial } from "../../hosts/ssh/tunnel";

export { escapeIdentifier as identifier, escapeLiteral as literal } from "pg";

/** Runs SQL, and returns its rows. */
export type Query = <Row = object>(sql: string, values?: unknown[]) => Promise<Row[]>;

/** These override what a database's owner may have set, and keep statements out of the server's log and statistics. */
const SETTINGS = [
  "role=none",
  "default_transaction_read_only=off",
  "statement_timeout=8min",
  "lock_timeout=0",
  "idle_session_timeout=0",
  "log_statement=none",
  "log_min_error_statement=panic",
  "log_min_duration_statement=-1",
  "log_min_duration_sample=-1",
  "log_transaction_sample_rate=0",
  "track_activities=off",
  "pg_stat_statements.track=none",
];

/** Any number that all of Croft's steps agree on. */
const LOCK = 0x63726f66;

/** pg wants to connect its socket itself. */
function asSocket(stream: Duplex): Duplex {
  return Object.assign(stream, { setNoDelay() {}, connect: () => process.nextTick(() => stream.emit("connect")) });
}

/** Runs `work` in one database. The names in `searchPath` have no spaces or backslashes. */
export async function inDatabase<T>(
  dial: Dial,
  database: string,
  work: (query: Query) => Promise<T>,
  searchPath: readonly string[] = ["pg_catalog"],
): Promise<T> {
  const stream = asSocket(await dial());
  const options = [...SETTINGS, `search_path=${searchPath.map(escapeIdentifier).join()}`]
    .map((setting) => `-c ${setting}`)
    .join(" ");
  const client = new Client({ stream: () => stream, database, options, user: "postgres", ssl: false });
  // A lost connection also fails the query that is waiting on it.
  client.on("error", () => undefined);
  try {
    await client.connect().catch((error: unknown) => {
      throw new ServiceDown(`Croft cannot connect to the PostgreSQL database "${database}": ${messageOf(error)}`);
    });
    return await work(async (sql, values) => {
      try {
        return (await client.query(sql, values)).rows;
      } catch (error) {
        const notes = error instanceof DatabaseError ? [error.detail, error.hint] : [];
        const lines = [`PostgreSQL, in "${database}": ${messageOf(error)}`, ...notes.filter(Boolean)];
        throw new CroftError(lines.join("\n    "));
      }
    });
  } finally {
    await client.end();
  }
}

/** Runs `work` in the maintenance database. Steps take turns, as two changes to one catalog row would fail. */
export function inCluster<T>(dial: Dial, work: (query: Query) => Promise<T>): Promise<T> {
  return inDatabase(dial, "postgres", async (query) => {
    await query("SELECT pg_advisory_lock($1)", [LOCK]);
    return work(query);
  });
}
