// Carries the settings of a dump's database over to the one that it is imported into.
import { escapeLiteral } from "pg";
import { AS_SUPERUSER } from "./explain";
import { legible, NAME, nameOf } from "./statements";

const CLAUSE = String.raw`(SET\s+(${NAME}(?:\.${NAME})*)\s*(?:TO\b|=)[^]*);$`;
const OF_DATABASE = new RegExp(String.raw`^ALTER\s+DATABASE\s+${NAME}\s+${CLAUSE}`, "i");
const OF_ROLE = new RegExp(
  String.raw`^ALTER\s+(?:ROLE|USER)\s+(${NAME})\s+(?:IN\s+DATABASE\s+${NAME}\s+)?${CLAUSE}`,
  "i",
);

/** They name what only the old server has. */
const FOREIGN = /^(role|session_authorization|default_tablespace|temp_tablespaces)$/i;
/** These would end the import's own session, or change how it reads the dump. */
const NOT_NOW = /^(\w+_timeout|client_encoding|standard_conforming_strings)$/i;

interface Setting {
  name: string;
  /** Its `SET`, for people. */
  clause: string;
  role?: string;
}

function settingOf(clause: string, word: string, line: number): Setting {
  const name = nameOf(word);
  const isSecret = name.includes(".") && /secret|passw|key|token|url|dsn|conn/i.test(name);
  return { name, clause: legible(isSecret ? `SET ${word} TO <the value in line ${line} of the dump>` : clause) };
}

export class Settings {
  readonly #tried: Setting[] = [];
  readonly #leftOut: Setting[] = [];

  /** The SQL to run in the place of a statement, or undefined if that is no setting. */
  take(statement: string, line: number): string | undefined {
    const [, role, ofRole = "", key = ""] = OF_ROLE.exec(statement) ?? [];
    if (role !== undefined) {
      this.#leftOut.push({ ...settingOf(ofRole, key, line), role: legible(role) });
      return "";
    }
    const [, clause, word = ""] = OF_DATABASE.exec(statement) ?? [];
    if (clause === undefined) return undefined;
    const setting = settingOf(clause, word, line);
    if (FOREIGN.test(setting.name)) {
      this.#leftOut.push(setting);
      return "";
    }
    const index = this.#tried.push(setting) - 1;
    return `SELECT pg_temp.croft_set(${index}, ${escapeLiteral(clause)}, ${!NOT_NOW.test(setting.name)});`;
  }

  /** `failed` has the numbers of those that the server has refused. */
  outcome(database: string, failed: readonly number[]): { settings: string[]; warnings: string[] } {
    const refused = this.#tried.filter((_, index) => failed.includes(index));
    const warnings = [...refused, ...this.#leftOut].map(({ name, clause, role }) => {
      const [what, statement] =
        role === undefined
          ? [
              `The setting ${name} is left out, as the server does not know it, or lets only a superuser set it`,
              "ALTER DATABASE",
            ]
          : [`The setting ${name} of the role ${role} is left out`, `ALTER ROLE ${role} IN DATABASE`];
      const how = role === undefined ? "" : ", with the name of the user that takes the role's place";
      return (
        `${what}.\n    fix: if you need it, run this ${AS_SUPERUSER}${how}\n` +
        `      ${statement} "${database}" ${clause};`
      );
    });
    const carried = this.#tried.filter((setting) => !refused.includes(setting));
    return { settings: carried.map(({ clause }) => clause.replace(/^SET\s+/i, "")), warnings };
  }
}
