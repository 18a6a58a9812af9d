// What a link is, in a program.
import type * as pulumi from "@pulumi/pulumi";
import type { HostGroup } from "../../hosts/group";
import type { Host } from "../../hosts/host";
import type { Port } from "../../hosts/workload";
import type { S3Bucket } from "../../s3/bucket";
import type { GeneratedSecret } from "../../secrets/generated-secret";
import type { Access, LinkOptions } from "./schema";
import type { LinkKind } from "./variables";

/** The service that a target is asked to let in. */
export interface Consumer {
  /** The service's name. */
  service: string;
  /** The start of the names of the link's resources, which go under `parent`. */
  name: string;
  parent: pulumi.Resource;
  access: Access | undefined;
  /** Where the container finds the CA's certificate, if the grant has one. */
  caFile: string;
  /** The last steps of its release, once it has declared them. An old credential must work until they are done. */
  releases(): pulumi.Resource[];
}

export interface Grant {
  variables: Record<string, pulumi.Input<string>>;
  /** The same values for a release command, where `variables` wait for a service that in turn waits for that command. */
  early?: Record<string, pulumi.Input<string>>;
  /** In PEM form. */
  ca?: pulumi.Input<string>;
}

/** One thing that a service can link to. */
export interface LinkTarget {
  /** What it is. A service's only link of a kind also gets variables with no prefix. */
  kind: LinkKind;
  /** The name of the service, bucket or secret. */
  name: string;
  /** For a service that was renamed: the name after which links' resources and users stay called. */
  renamedFrom?: string;
  /** The name of a database or bucket of that service. */
  member?: string;
  /** The port on the private network that is opened to the consumer. */
  listener?: {
    /** The group whose network that is. */
    group: HostGroup;
    /** The hosts that listen. */
    hosts: readonly Host[];
    /** The TCP port. */
    port: number;
    /** Where there are several, or one for UDP: all of them. */
    ports?: Port[];
  };
  /** Declares the consumer's credentials, if it gets any of its own. */
  grant(consumer: Consumer): Grant;
}

/** A service that can be linked to. */
export interface Linkable {
  /** All that a link to the whole service stands for. */
  linkTargets(): LinkTarget[];
}

export type LinkSource = Linkable | LinkTarget | S3Bucket | GeneratedSecret;

/** A service, one of its databases or buckets, an `S3Bucket` or a `GeneratedSecret`, alone or with options. */
export type Link =
  | LinkSource
  | (LinkOptions & {
      /** What to link to. */
      to: LinkSource;
    });
