import { Command } from "commander";
import { formatDuration } from "../components/core/duration";
import { keyStatusesIn } from "../components/secrets/state";
import { examples, group, withExits } from "./exits";
import { readStack } from "./stack";
import { printJson, printTable } from "./table";

const DUE = 2;

function status({ stack, check, json }: { stack?: string; check?: boolean; json?: boolean }): void {
  const resources = readStack(stack);
  const now = Date.now();
  const keys = keyStatusesIn(resources, now).sort(
    (a, b) => a.secret.localeCompare(b.secret) || a.key.localeCompare(b.key),
  );

  if (check && keys.some(({ due, failure }) => due || failure)) process.exitCode = DUE;
  if (json) return printJson(keys);
  if (keys.length === 0) return console.log("This stack has no generated secrets.");
  const away = (time: string): string => formatDuration(Date.parse(time) - now);
  printTable(
    ["SECRET", "KEY", "STATUS", "AGE", "NEXT ROTATION"],
    keys.map(({ secret, key, status, since, dueAt, due }) => [
      secret,
      key,
      status,
      away(since),
      dueAt === null ? "never" : due ? `due for ${away(dueAt)}` : `in ${away(dueAt)}`,
    ]),
  );
  for (const line of new Set(keys.flatMap(({ secret, failure }) => (failure ? [`${secret}: ${failure}`] : []))))
    console.log(line);
}

export const secretsCommand = group(new Command("secrets")).description("Inspect a stack's generated secrets.");

withExits(secretsCommand.command("status"), {
  0: "the stack was read",
  1: "the stack cannot be read",
  [DUE]: "with --check: a rotation is due or has failed",
})
  .description("Show the age and next rotation of each generated key. Values are never printed.")
  .option("-s, --stack <name>", "the Pulumi stack to use (default: the selected stack)")
  .option("--check", `exit with ${DUE} if a rotation is due or has failed`)
  .option("--json", "print the result as JSON")
  .addHelpText(...examples("croft secrets status --stack prod --check"))
  .action(status);
