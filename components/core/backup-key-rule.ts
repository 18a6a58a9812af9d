export const KEEP_APART =
  "remove this use of the key; or give the backups separate keys, in their bucket's connection and in any backup.credentials";

/** A key that is too short to be a real one could be part of any text. */
export const holdsKey = (value: unknown, key: string): boolean =>
  key.length < 12 ? key !== "" && value === key : typeof value === "string" && value.includes(key);
