// Finds a database in a stack's state, and runs commands on its host.
import { type Readable, Writable } from "node:stream";
import type { Client } from "ssh2";
import { CroftError } from "../../components/core/errors";
import type { StackResource } from "../../components/core/stack";
import { connect, ConnectError } from "../../components/hosts/commands";
import { databaseCommand } from "../../components/services/commands";
import { databasesOn, hostsIn, type StackHost } from "../../components/services/state";
import { FAILED, UNREACHABLE } from "../exits";
import { type Report, reportOf } from "../hosts/job";
import { chooseService, CONNECT } from "../hosts/select";
import { stream } from "../hosts/stream";
import { readStack } from "../stack";
import { printable } from "../table";
import { unknownName } from "../unknown-name";

export interface Target {
  host: StackHost;
  database: string;
  /** The owner's. */
  password: string;
  /** Those that the config lists, and the schemas that it gives them. */
  extensions: string[];
  schemas?: Record<string, string>;
}

/** Ends a command with a message, and a status other than 1. */
export class Failure extends CroftError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const KEPT = 16 * 1024;

/** `name` is `SERVICE/DATABASE`, or the name of a service that has one database. */
function targetIn(resources: readonly StackResource[], name: string): Target {
  const [service = "", wanted] = name.split(/\/(.*)/s);
  const [host] = chooseService(hostsIn(resources), service);
  const all = databasesOn(resources, host);
  const names = all.map(({ database }) => database);
  const [found, other] = all.filter(({ database }) => database === (wanted ?? database));
  if (found && !other) {
    const { database, password, extensions, schemas } = found;
    return { host, database, password, extensions, schemas };
  }
  if (all.length === 0) {
    throw new CroftError(
      `"${service}" has no databases.\n    fix: list one under a postgresql service's databases, and run pulumi up`,
    );
  }
  if (wanted !== undefined) throw unknownName("database", wanted, names);
  const choices = names.map((database) => `${service}/${database}`).join(", ");
  throw new CroftError(`"${service}" has several databases.\n    fix: name one of: ${choices}`);
}

export const selectTarget = (name: string, stack: string | undefined): Target =>
  targetIn(readStack(stack, { reveal: true }), name);

export interface Session {
  /** Runs a verb of `database.sh`. Without `stdout`, what it prints is in the report. */
  run(words: readonly string[], streams?: { stdin?: Readable; stdout?: Writable }): Promise<Report>;
}

function sessionOf(client: Client, { host, database, password }: Target): Session {
  const lost = new Promise<undefined>((resolve) => client.once("close", () => resolve(undefined)));
  return {
    async run(words, { stdin, stdout } = {}) {
      let output = "";
      const stderr = new Writable({
        write(chunk: Buffer, _encoding, done) {
          output = (output + chunk.toString()).slice(-KEPT);
          done();
        },
      });
      const command = databaseCommand(host, database, words);
      const status = await Promise.race([stream(client, command, { stdin, stdout: stdout ?? stderr, stderr }), lost]);
      if (status === undefined) return reportOf(UNREACHABLE, `The connection to ${host.server} was lost.`);
      return reportOf(status === 0 ? 0 : FAILED, output.trim(), [password, ...(host.release?.secrets ?? [])]);
    },
  };
}

/** Runs `work` on one connection, and turns its failure into a message and an exit status. */
export async function withSession(target: Target, work: (session: Session) => Promise<void>): Promise<void> {
  let client: Client | undefined;
  try {
    client = await connect(target.host, CONNECT);
    await work(sessionOf(client, target));
  } catch (error) {
    if (!(error instanceof Failure || error instanceof ConnectError)) throw error;
    console.error(printable(error.message));
    process.exitCode = error instanceof Failure ? error.status : UNREACHABLE;
  } finally {
    client?.destroy();
  }
}
