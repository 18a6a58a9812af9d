export type Cells = readonly (string | number | null | undefined)[];

/** Prints rows in aligned columns under a header. */
export function printTable(header: readonly string[], rows: readonly Cells[]): void {
  // A cell may come from a cluster, and must not steer the terminal.
  const cells = [header, ...rows].map((row) => row.map((cell) => String(cell ?? "-").replace(/\p{Cc}/gu, " ")));
  const widths = header.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string => cell.padEnd((widths[column] ?? 0) + 2);
  for (const row of cells) console.log(row.map(pad).join("").trimEnd());
}

/** A further table, after an empty line. One with no rows is left out. */
export function printSection(header: readonly string[], rows: readonly Cells[]): void {
  if (rows.length === 0) return;
  console.log();
  printTable(header, rows);
}

/** What `--json` prints. */
export const printJson = (data: unknown): void => console.log(JSON.stringify(data, undefined, 2));

/** Text from a host or a pod must not steer the terminal. */
export const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, " ");

export function formatBytes(bytes: number): string {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(2)} GB`;
}
