import * as hcloud from "@pulumi/hcloud";
import type * as pulumi from "@pulumi/pulumi";
import { CroftError, messageOf } from "../../core/errors";
import { type Offer, offersOf } from "./offers";

/** What Hetzner has on sale. There is no answer while the provider's own settings are unknown. */
export async function lookUpOffers(opts?: pulumi.InvokeOptions): Promise<Offer[] | undefined> {
  const found = await hcloud.getServerTypes(opts).catch((error: unknown) => {
    throw new CroftError(`Cannot list Hetzner's server types: ${messageOf(error).trim()}`);
  });
  return found?.serverTypes && offersOf(found.serverTypes, Date.now());
}
