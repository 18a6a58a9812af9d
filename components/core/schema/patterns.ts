// The forms of text that several domains accept. Each says in its own words how to mend a mistake.

/** Printable ASCII, with no spaces. */
const HTTP_URL = /^https?:\/\/[!-~]+$/;

/** The same, with a host and a port that a client can use. */
export const isHttpUrl = (text: string): boolean =>
  HTTP_URL.test(text) && URL.canParse(text) && new URL(text).port !== "0";

/** The name of a variable in a container. */
export const CONTAINER_VARIABLE = /^[A-Za-z_][\w.-]*$/;

/** The name of a variable that a shell can read too. */
export const SHELL_VARIABLE = /^[A-Za-z_]\w*$/;

/** To apt, a last hyphen or single plus sign is an order to remove or install. */
export const DEBIAN_PACKAGE = /^[a-z0-9][a-z0-9+.-]*([a-z0-9]|\+\+)$/;

/** The name of a variable or setting that holds a secret. */
export const SECRET_NAME =
  /(passw(or)?d|passphrase|secret|token|(api|secret|private|encryption|signing)[_.-]?(access[_.-]?)?key|(^|[_.-])pass)$/i;
export const URL_WITH_PASSWORD = /:\/\/[^\s/:@]{0,200}:(?![$<%]|\{\{)[^\s/@"']{1,200}@/;
