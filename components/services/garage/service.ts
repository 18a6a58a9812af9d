import { createHmac } from "node:crypto";
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { refuse } from "../../core/errors";
import { scopedName, scopeLabels, toLabel } from "../../core/names";
import { transformed } from "../../core/pulumi/transform";
import { TTL_SECONDS } from "../../hosts/domains/names";
import type { HostGroup } from "../../hosts/group";
import { warnOfOrphans } from "../../hosts/hetzner/orphans";
import type { Host } from "../../hosts/host";
import { groupOf } from "../../hosts/own-group";
import { originalName, recordName } from "../../hosts/placement";
import { FLEET_CHILDREN } from "../../hosts/servers";
import { byName } from "../../hosts/shared/declare";
import { type Slot, slotFor } from "../../hosts/slot";
import { HostStep } from "../../hosts/ssh/host-step";
import { S3Connection } from "../../s3/connection";
import { resolveCors } from "../../s3/cors";
import { resolveEndpoint } from "../../s3/references";
import { GeneratedSecret } from "../../secrets/generated-secret";
import type { ServiceSummary } from "../contract";
import { declareCredential, type Succession } from "../credential";
import { declareFleet, type Fleet, summarize } from "../fleet";
import { PUBLIC_ENDPOINT } from "../links/bucket-variables";
import type { Consumer, Grant, LinkTarget } from "../links/link";
import { bucketGrant } from "../links/targets";
import { type StoreArgs, StoreService } from "../store";
import type { AdminProps, BucketProps, Key, KeyProps } from "./props";
import { type BucketConfig, checkRootDomain, type GarageConfig, garageServiceSchema } from "./schema";
import { garageData, garageWorkload, portsIn, REGION, s3Domain, webDomains } from "./workload";

export interface GarageServiceArgs extends Omit<z.input<typeof garageServiceSchema>, "server">, StoreArgs {}

type KeyPair = Record<"accessKey" | "secretKey", pulumi.Output<string>>;
type KeyOptions = Succession & { revision?: string | number };

const ALL_RIGHTS = { read: true, write: true, owner: true };

const hmac = (key: string, text: string): string => createHmac("sha256", key).update(text).digest("hex");

/**
 * The S3 store Garage on a dedicated or shared Hetzner server, behind Caddy, with its data on a protected volume.
 *
 * @example
 * const store = new GarageService("store", { group, buckets: [{ name: "uploads" }] });
 * new DockerService("web", { group, image: "registry.example/shop:1.4", links: [store.bucket("uploads")] });
 * new S3Bucket("findings", { connection: store.connection });
 */
export class GarageService extends StoreService {
  /** The store at its public URL, with a key that may create buckets and owns all of `buckets`. */
  readonly connection: S3Connection;
  readonly summary: pulumi.Output<ServiceSummary>;
  readonly nodes: Fleet & { group: HostGroup; wildcard: hcloud.ZoneRrset };
  readonly #config: GarageConfig;
  readonly #group: HostGroup;
  readonly #host: Host;
  readonly #slot: Slot;
  readonly #url: string;
  readonly #adminToken: pulumi.Output<string>;

  constructor(name: string, args: GarageServiceArgs = {}, opts?: pulumi.ComponentResourceOptions) {
    super("GarageService", name, opts, true);
    const { subject } = this;
    const { group: shared, ...rest } = byName(subject, args);
    const valid = this.validate(garageServiceSchema, rest, FLEET_CHILDREN);
    const config = (this.#config = { ...valid, name: valid.name ?? toLabel(name) });
    const group = (this.#group = groupOf({ name, subject, config }, shared, this));
    refuse(subject, checkRootDomain(group.settings));
    const domain = `${scopedName(group.scope, originalName(config), 0)}.${group.settings.rootDomain}`;
    this.#url = `https://${s3Domain(domain)}`;

    const wildcard = this.#declareWildcard(name, domain, args);
    const { rpcSecret, adminToken } = this.#declareTokens(name);
    this.#adminToken = adminToken;
    const slot = (this.#slot = slotFor(config));
    const values = { rpcSecret, adminToken, domain: wildcard.urn.apply(() => domain) };
    const fleet = declareFleet(
      name,
      {
        ...{ subject, group, config, named: true, transform: args.transform },
        data: garageData(slot),
        workload: () => garageWorkload(slot, config, domain, values),
      },
      this,
    );
    this.#host = fleet.hosts[0] as Host;
    const layout = new HostStep<AdminProps>(
      "GarageLayout",
      `${name}-layout`,
      this.#host,
      { adminToken },
      { parent: this },
    );
    const buckets = config.buckets.map((bucket) => this.#declareBucket(name, bucket, layout));
    this.connection = this.#declareConnection(name, [layout, ...buckets]);

    const sites = config.buckets.flatMap((bucket) => webDomains(bucket, domain)).map((site) => `https://${site}`);
    const urls = [this.#url, ...sites].map((url) => layout.after(url));
    this.summary = summarize("s3", fleet, urls);
    this.nodes = { ...fleet, group, wildcard };
    this.finish({ summary: this.summary });
  }

  /** One of its buckets, for `links`. */
  bucket(name: string): LinkTarget {
    return this.member("bucket", name);
  }

  #declareTokens(name: string): Record<"rpcSecret" | "adminToken", pulumi.Output<string>> {
    const args = { ...this.#group.scope, keys: ["rpc", "admin"], format: "hex" as const, length: 64 };
    const secret = new GeneratedSecret(`${name}-tokens`, args, { parent: this });
    return { rpcSecret: secret.value("rpc"), adminToken: secret.value("admin") };
  }

  #declareConnection(name: string, dependsOn: pulumi.Resource[]): S3Connection {
    const { buckets, ca } = this.#config;
    const rights = Object.fromEntries(buckets.map((bucket) => [bucket.name, ALL_RIGHTS]));
    const key = { keyName: "croft:connection", rights, createsBuckets: true };
    const credentials = this.#declareKey(`${name}-connection`, key, this.#forAnyone(dependsOn));
    Object.assign(this.credentials, credentials);
    const store = { url: this.#url, region: REGION, tls: ca === undefined ? undefined : { ca }, credentials };
    return new S3Connection(name, { ...this.#group.scope, name: this.#config.name, ...store }, { parent: this });
  }

  #declareWildcard(name: string, domain: string, { transform }: StoreArgs): hcloud.ZoneRrset {
    const zone = this.#group.zone();
    const args = {
      zone,
      name: zone.apply((known) => recordName(`*.${domain}`, known)),
      type: "CNAME",
      ttl: TTL_SECONDS,
      labels: { ...scopeLabels(this.#group.scope), "croft/service": originalName(this.#config) },
      records: [{ value: `${domain}.` }],
    };
    const opts = { parent: this, deleteBeforeReplace: true, dependsOn: this.#group.guard };
    const wildcard = new hcloud.ZoneRrset(...transformed(transform?.dnsRecord, `${name}-wildcard`, args, opts));
    warnOfOrphans([wildcard], args.labels, this);
    return wildcard;
  }

  #declareBucket(name: string, config: BucketConfig, layout: pulumi.Resource): pulumi.Resource {
    const { name: bucket, publicAccess, publicAccessDomains: domains, onDelete } = config;
    const step = new HostStep<BucketProps>(
      "GarageBucket",
      `${name}-bucket-${bucket}`,
      this.#host,
      {
        adminToken: this.#adminToken,
        bucket,
        publicAccess,
        domains,
        onDelete,
        cors: config.cors && resolveCors(config.cors),
      },
      { parent: this, dependsOn: [layout] },
    );
    for (const { name: key, revision, ...rights } of config.accessKeys) {
      const pair = this.#declareKey(
        `${name}-key-${bucket}.${key}`,
        { keyName: `croft:${bucket}/${key}`, rights: { [bucket]: rights }, createsBuckets: false },
        { ...this.#forAnyone([step]), revision },
      );
      for (const [half, value] of Object.entries(pair)) this.credentials[`${bucket}/${key}/${half}`] = value;
    }
    this.offer({
      kind: "bucket",
      name: this.#config.name,
      renamedFrom: this.#config.renamedFrom,
      member: bucket,
      listener: { group: this.#group, hosts: [this.#host], port: portsIn(this.#slot).s3 },
      grant: (consumer) => this.#grant(bucket, step, consumer),
    });
    return step;
  }

  /** For a key that any service of the group may have, as for its backups, and so may pods and people. */
  #forAnyone(dependsOn: pulumi.Resource[]): Succession {
    return { parent: this, dependsOn, users: () => this.#group.releases, overlap: this.#config.rotation.overlap };
  }

  #declareKey(name: string, key: Omit<Key, keyof KeyPair>, { revision, ...opts }: KeyOptions): KeyPair {
    // The id and the secret follow from one value, as Garage can change them only together.
    const keys = [{ name: "key", length: 48, revision }];
    const { revokeAtOnce, overlap, ...rotation } = this.#config.rotation;
    const args = { ...this.#group.scope, ...rotation, keys };
    const value = new GeneratedSecret(name, args, { parent: opts.parent }).value("key");
    const accessKey = value.apply((seed) => `GK${hmac(seed, "id").slice(0, 24)}`);
    const secretKey = value.apply((seed) => hmac(seed, "secret"));
    const props = { ...key, adminToken: this.#adminToken, accessKey, secretKey, revokeAtOnce };
    const step = declareCredential<KeyProps>(["GarageKey", "GarageOldKeys"], name, this.#host, props, opts);
    return { accessKey: step.after(accessKey), secretKey: step.after(secretKey) };
  }

  /** Each link has a key of its own, for the one bucket. */
  #grant(bucket: string, step: pulumi.Resource, consumer: Consumer): Grant {
    const { service, name, parent, access = "write", caFile, releases } = consumer;
    const rights = { [bucket]: { read: true, write: access !== "read", owner: access === "admin" } };
    const credentials = this.#declareKey(
      name,
      { keyName: `croft:link:${service}/${bucket}`, rights, createsBuckets: false },
      { parent, dependsOn: [step], users: releases },
    );
    const endpoint = resolveEndpoint(
      { host: this.#host.privateAddress, port: portsIn(this.#slot).s3, region: REGION },
      "none",
    );
    const { variables } = bucketGrant({ endpoint, credentials }, bucket, caFile);
    return { variables: { ...variables, [PUBLIC_ENDPOINT]: this.#url } };
  }
}
