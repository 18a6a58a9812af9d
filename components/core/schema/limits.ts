// How much input Croft takes. docs/config.md has the same table.

export const MIB = 1024 * 1024;

export const LIMITS = {
  /** Of any one file that Croft reads. */
  fileBytes: 8 * MIB,
  /** Maps and lists within each other. */
  depth: 100,
  /** Of one list or map. */
  entries: 5_000,
  keyLength: 1_024,
  /** And as many shared servers. */
  services: 500,
  environments: 100,
  /** Of a template over a finding. */
  templateLength: 64 * 1024,
  /** Reported in one run. */
  mistakes: 100,
  /** References to what is not declared. Of more than these, only the first is reported. */
  wrongNames: 250,
  /** Of one scanner's output, and of the findings that are made from it. */
  scanResultBytes: 64 * MIB,
} as const;

/** What a config may hold together with its manifests and `${file:...}`, once its aliases are expanded. */
export const TOTALS = {
  values: 150_000,
  characters: 10_000_000,
  /** Line ends and YAML's marks, as written. The parser's time and memory grow with these, and little with other text. */
  "punctuation marks": 200_000,
  documents: 10_000,
} as const;

export const formatCount = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ",");
export const formatBytes = (bytes: number): string => `${bytes / MIB} MiB`;

export const SCAN_RESULT_TOO_LARGE = `is larger than ${formatBytes(LIMITS.scanResultBytes)}. Split the scan.`;
