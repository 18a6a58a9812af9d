// The arguments of a container's processes, none of which may be a secret.
import { z } from "zod";
import { input } from "../../core/schema/parts";
import { processText } from "../../hosts/schema";

export const SECRET_ARGUMENT = {
  message: "holds a secret, which any user of the host could read among the process's arguments",
  fix: "put it in environmentVars, and have the program read that variable",
};

export const word = input(processText);
export const words = z.array(word, { error: "write each argument as a list item, like [bin/report, --all]" }).min(1);
