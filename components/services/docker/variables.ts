// A container's environment variables.
import * as pulumi from "@pulumi/pulumi";
import { SECRET_NAME, URL_WITH_PASSWORD } from "../../core/schema/patterns";
import { mapValues } from "../../core/values";
import { handOut } from "../../core/withheld";

type Variables = Record<string, pulumi.Input<string>>;

/** A password that came as plain text, as from `${env:...}`, is to be struck from logs too. A shorter value is a switch or a count. */
function markedIfSecret(variable: string, value: pulumi.Input<string>): pulumi.Input<string> {
  if (typeof value !== "string" || value.length < 8) return value;
  return SECRET_NAME.test(variable) || URL_WITH_PASSWORD.test(value) ? pulumi.secret(value) : value;
}

/** A later layer takes precedence. */
export const containerVariables = (subject: string, ...layers: (Variables | undefined)[]): Variables =>
  mapValues(Object.assign({}, ...layers) as Variables, (value, variable) =>
    handOut(markedIfSecret(variable, value), `${variable} would give the container of ${subject}`),
  );
