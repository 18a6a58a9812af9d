// Holds a dump's extensions against what a database has, and what its owner may create.
import { BadDump } from "./explain";
import { NAME, nameOf } from "./statements";

/** One that is installed on the server. */
export interface Extension {
  name: string;
  /** Where the database has it. */
  schema: string | null;
  /** The only schema that it can be in. */
  home: string | null;
  /** Whether the owner may create it. */
  trusted: boolean;
  /** Whether it is in the database, and not the owner's to drop. */
  fixed: boolean;
}

export interface Offer {
  installed: Extension[];
  /** As in the config. */
  extensions: string[];
  schemas?: Record<string, string>;
  majorVersion: number;
}

const CREATION = new RegExp(
  String.raw`^CREATE\s+EXTENSION\s+(?:IF\s+NOT\s+EXISTS\s+)?(${NAME})(?:\s+WITH)?(?:\s+SCHEMA\s+(${NAME}))?`,
  "i",
);

const PACKAGES: [extension: RegExp, name: string][] = [
  [/^(postgis|address_standardizer)/, "postgis-3"],
  [/^vector$/, "pgvector"],
];

export class Extensions {
  /** The dump's, each with the schema that it names. */
  readonly #wanted = new Map<string, string | undefined>();
  readonly #problems: string[] = [];
  readonly #lacking: string[] = [];

  constructor(private readonly offer: Offer) {}

  get refused(): boolean {
    return this.#problems.length > 0;
  }

  /** Takes a `CREATE EXTENSION`, and returns the SQL to run in its place. */
  create(statement: string): string {
    const [, word, place] = CREATION.exec(statement) ?? [];
    if (word === undefined) return statement;
    const [name, schema] = [nameOf(word), place === undefined ? undefined : nameOf(place)];
    const found = this.#find(name);
    if (name !== "plpgsql") this.#wanted.set(name, schema);
    const moves = found?.schema && schema !== undefined && schema !== found.schema;
    if (!found) {
      this.#lacking.push(name);
      this.#problems.push(`"${name}" is not installed on the server`);
    } else if (found.fixed) {
      if (moves) this.#problems.push(`"${name}" is in the schema ${found.schema}, and the dump has it in ${schema}`);
      return "";
    } else if (!found.trusted) this.#problems.push(`"${name}" is missing, and only a superuser may create it`);
    return moves ? `DROP EXTENSION IF EXISTS ${word}; ${statement}` : statement;
  }

  /** Throws, with all that the config needs, if any of them cannot be had. */
  check(): void {
    if (!this.refused) return;
    const { extensions, schemas = {}, majorVersion } = this.offer;
    const declared = new Map(Object.entries(schemas));
    const entries = [...new Set([...extensions, ...this.#wanted.keys()])].map((name) => {
      const found = this.#find(name);
      const schema = this.#wanted.get(name) ?? declared.get(name);
      // A bare name leaves an extension where it is.
      const usual = found?.home ?? found?.schema ?? "public";
      const bare = schema === undefined || (schema === usual && (found?.home || schema === "public"));
      return bare ? name : `{ name: ${name}, schema: ${schema} }`;
    });
    const packages = PACKAGES.filter(([pattern]) => this.#lacking.some((name) => pattern.test(name)));
    const others = this.#lacking.filter((name) => !PACKAGES.some(([pattern]) => pattern.test(name)));
    const lines = [
      `The database's extensions do not match the dump's: ${this.#problems.join("; ")}.`,
      "fix: set the database's extensions to this line, and run pulumi up",
      `  extensions: [${entries.join(", ")}]`,
      ...packages.map(([, name]) => `Add postgresql-${majorVersion}-${name} to the service's packages.`),
      ...(others.length > 0 ? [`Add the Debian package of ${others.join(", ")} to the service's packages.`] : []),
      "You can leave an unused extension, such as the old provider's, out of both the line and the dump: pg_dump --exclude-extension NAME",
    ];
    throw new BadDump(lines.join("\n    "));
  }

  #find(name: string): Extension | undefined {
    return this.offer.installed.find((extension) => extension.name === name);
  }
}
