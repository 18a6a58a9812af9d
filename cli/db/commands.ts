// `croft db`. Each command loads its code, and the SSH client, only when it runs.
import { Command, Option } from "commander";
import { FAILED, group, UNREACHABLE } from "../exits";

function command(name: string, description: string, file: string, mistakes: string): Command {
  return new Command(name)
    .description(description)
    .argument("<database>", "SERVICE/DATABASE, or the name of a postgresql service that has one database")
    .argument("<file>", file)
    .option("-s, --stack <name>", "the stack (default: the selected one)")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      `\nExit status: 0, ${FAILED} if it fails, or ${UNREACHABLE} if the host cannot be reached or is lost.\n` +
        `A mistake in the command, ${mistakes}, or a stack that cannot be read, gives 1.`,
    );
}

export const dbCommand = group(new Command("db"))
  .description("Import and export the dumps of a PostgreSQL database.")
  .addCommand(
    command(
      "import",
      "Load a dump of pg_dump's into a database: all of it, or nothing. The database's owner gets every object.",
      "in plain, custom or tar format, gzipped or not, or a folder in directory format; - is standard input",
      "a database that is not empty",
    )
      .option("--replace", "if the database is not empty, ask, and then drop what it holds")
      .option("-y, --yes", "do not ask")
      .action((name, file, options) =>
        (require("./import") as typeof import("./import")).importDump(name, file, options),
      ),
  )
  .addCommand(
    command(
      "export",
      "Write a database's dump, with no owners or grants in it, while the database serves.",
      "where to write; - is standard output",
      "a file that exists",
    )
      .addOption(
        new Option("--format <format>", "(default: gzip for a name in .gz, custom for .dump, or else plain)").choices([
          "plain",
          "gzip",
          "custom",
        ]),
      )
      .option("--create", "as in pg_dump: put the database's settings and sort order in a plain or gzip dump")
      .option("--force", "replace the file, once the new dump is whole")
      .action((name, file, options) =>
        (require("./export") as typeof import("./export")).exportDump(name, file, options),
      ),
  );
