// `croft db`. Each command loads its code, and the SSH client, only when it runs.
import { Command, Option } from "commander";
import { examples, FAILED, group, UNREACHABLE } from "../exits";

function command(name: string, description: string, file: string, mistakes: string): Command {
  return new Command(name)
    .description(description)
    .argument("<database>", "SERVICE/DATABASE, or the name of a postgresql service that has one database")
    .argument("<file>", file)
    .option("-s, --stack <name>", "the Pulumi stack to use (default: the selected stack)")
    .option("--json", "print the result as JSON")
    .addHelpText(
      "after",
      `\nExit status: 0, ${FAILED} if it fails, or ${UNREACHABLE} if the host cannot be reached or the connection is lost.\n` +
        `A usage error, ${mistakes} or an unreadable stack exits with 1.`,
    );
}

export const dbCommand = group(new Command("db"))
  .description("Import and export PostgreSQL dumps.")
  .addCommand(
    command(
      "import",
      "Import a pg_dump dump into a database, in one transaction. The database's owner owns every imported object.",
      "the dump: a file in plain, custom or tar format (optionally gzipped), a folder in directory format, or - for standard input",
      "a database that is not empty",
    )
      .option(
        "--replace",
        "drop the database's current contents first, after confirmation (default: fail if it is not empty)",
      )
      .option("-y, --yes", "do not ask for confirmation")
      .addHelpText(...examples("croft db import db/shop shop.dump", "croft db import db/shop shop.sql.gz --replace"))
      .action((name, file, options) =>
        (require("./import") as typeof import("./import")).importDump(name, file, options),
      ),
  )
  .addCommand(
    command(
      "export",
      "Export a database as a dump without owners or grants. The database stays online.",
      "the file to write, or - for standard output",
      "an existing file",
    )
      .addOption(
        new Option(
          "--format <format>",
          "the dump format (default: gzip for *.gz, custom for *.dump, otherwise plain)",
        ).choices(["plain", "gzip", "custom"]),
      )
      .option(
        "--create",
        "include the database's settings and sort order in a plain or gzip dump, like pg_dump --create",
      )
      .option("--force", "overwrite an existing file, once the new dump is complete")
      .addHelpText(...examples("croft db export db/shop shop.dump"))
      .action((name, file, options) =>
        (require("./export") as typeof import("./export")).exportDump(name, file, options),
      ),
  );
