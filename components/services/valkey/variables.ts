// The variables of a link to Valkey.
import { percentEncode } from "../../core/text";

export const VALKEY_VARIABLES = [
  ...["REDIS_URL", "VALKEY_URL"],
  ...["VALKEY_HOST", "VALKEY_PORT", "VALKEY_USER", "VALKEY_PASSWORD"],
];

/** The scheme is the one that every client knows. */
export const valkeyUrl = (user: string, password: string, host: string, port: number): string =>
  `redis://${percentEncode(user)}:${percentEncode(password)}@${host}:${port}`;
