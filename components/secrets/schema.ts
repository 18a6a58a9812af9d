import { z } from "zod";
import { checked, dnsName, name, object } from "../core/schema/parts";
import { checkSecret } from "./field-rules";
import { secretFields, secretShape } from "./fields";

export const secretArgs = checked(secretFields, checkSecret);
export const secretEntry = checked(
  object({
    /** The Secret's name, by which links and `${secret:NAME/KEY}` refer to it. */
    name: dnsName,
    ...secretShape,
    /**
     * The Kubernetes namespace. Without one, no Kubernetes Secret is written.
     * @default the platform's
     */
    namespace: name.optional(),
  }),
  checkSecret,
);

export type SecretEntry = z.output<typeof secretEntry>;
