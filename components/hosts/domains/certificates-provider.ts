// Waits for a host's certificates once its names are in DNS.
import { setTimeout as sleep } from "node:timers/promises";
import type { dynamic } from "@pulumi/pulumi";
import { MINUTE, SECOND } from "../../core/duration";
import { changedKeys } from "../../core/pulumi/provider";
import { run } from "../ssh/jobs";
import type { Target } from "../ssh/target";
import { TTL_SECONDS } from "./names";

export interface CertificatesProps extends Target {
  domains: string[];
}

/** The service runs without them, and Caddy tries again, so their absence does not fail the update. */
async function awaitCertificates(props: CertificatesProps): Promise<void> {
  if (props.renderTo !== undefined) return;
  const values = { DOMAINS: props.domains };
  const { status, output } = await run(props, {
    folder: __dirname,
    script: "certificates.sh",
    values,
    timeout: 10 * MINUTE,
  });
  if (status !== 0) console.warn(`${props.server}: ${output}`);
}

export const provider: dynamic.ResourceProvider<CertificatesProps, CertificatesProps> = {
  diff: async (_id, olds, news) => ({ changes: changedKeys(olds, news, ["serverId", "domains"]).length > 0 }),

  async create(props) {
    await awaitCertificates(props);
    return { id: props.server, outs: props };
  },

  async update(_id, olds, news) {
    // A service that has moved is stopped at its old place after this, and resolvers may still name that.
    const moved = olds.server !== news.server && news.renderTo === undefined;
    await Promise.all([awaitCertificates(news), sleep(moved ? TTL_SECONDS * SECOND : 0)]);
    return { outs: news };
  },
};
