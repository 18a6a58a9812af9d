// The forms of text that several domains accept. Each says in its own words how to mend a mistake.

/** Printable ASCII, with no spaces. */
export const HTTP_URL = /^https?:\/\/[!-~]+$/;

/** The name of a variable in a container. */
export const CONTAINER_VARIABLE = /^[A-Za-z_][\w.-]*$/;

/** The name of a variable that a shell can read too. */
export const SHELL_VARIABLE = /^[A-Za-z_]\w*$/;

export const DEBIAN_PACKAGE = /^[a-z0-9][a-z0-9+.-]*[a-z0-9]$/;
