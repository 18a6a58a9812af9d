import path from "node:path";
import { installPackage } from "../../sandbox/tools";

export const CURRENT_LTS = "24";

/** Installs Node's current LTS if it is not in the tool cache, and returns the program's path. */
export const ltsNode = () => path.join(installPackage(`nodejs=${CURRENT_LTS}`), "bin/node");
