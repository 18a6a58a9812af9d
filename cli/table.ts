/** Prints rows in aligned columns under a header. */
export function printTable(header: readonly string[], rows: readonly (readonly (string | undefined)[])[]): void {
  // A cell may come from a cluster, and must not steer the terminal.
  const cells = [header, ...rows].map((row) => row.map((cell) => (cell ?? "-").replace(/\p{Cc}/gu, " ")));
  const widths = header.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  for (const row of cells)
    console.log(
      row
        .map((cell, column) => cell.padEnd((widths[column] ?? 0) + 2))
        .join("")
        .trimEnd(),
    );
}

/** What `--json` prints. */
export const printJson = (data: unknown): void => console.log(JSON.stringify(data, undefined, 2));

/** Text from a host or a pod must not steer the terminal. */
export const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, " ");
