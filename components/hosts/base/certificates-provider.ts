// Waits for a host's certificates once its names are in DNS.
import type { dynamic } from "@pulumi/pulumi";
import { MINUTE } from "../../core/duration";
import { changedKeys } from "../../core/pulumi/provider";
import { envFile } from "../formats";
import { run } from "../ssh/jobs";
import type { CertificatesProps } from "../ssh/target";
import { PROXY_UNIT } from "./proxy";

/** The service runs without them, and Caddy keeps trying, so their absence does not fail the update. */
async function awaitCertificates(props: CertificatesProps): Promise<void> {
  if (props.renderTo !== undefined) return;
  const files = { "job.env": envFile({ DOMAINS: props.domains, PROXY_UNIT }) };
  const { status, output } = await run(props, { script: "certificates.sh", files, timeout: 10 * MINUTE });
  if (status !== 0) console.warn(`${props.server}: ${output}`);
}

export const provider: dynamic.ResourceProvider<CertificatesProps, CertificatesProps> = {
  diff: async (_id, olds, news) => ({ changes: changedKeys(olds, news, ["serverId", "domains"]).length > 0 }),

  async create(props) {
    await awaitCertificates(props);
    return { id: props.server, outs: props };
  },

  async update(_id, _olds, news) {
    await awaitCertificates(news);
    return { outs: news };
  },
};
