// The inputs of the steps that configure Garage. They are read from state, so a key is never renamed.
import type { StepProps } from "../../hosts/ssh/step-provider";
import type { CorsRule } from "../../s3/cors";
import type { Revocation } from "../credential";

export interface AdminProps extends StepProps {
  adminToken: string;
}

export interface Bucket {
  bucket: string;
  publicAccess: boolean;
  domains: string[];
  cors?: CorsRule[];
  onDelete: "retain" | "delete";
}

export type Rights = Record<"read" | "write" | "owner", boolean>;

export interface Key extends Revocation {
  /** Stays the same when the id and the secret change. */
  keyName: string;
  accessKey: string;
  secretKey: string;
  /** By bucket. */
  rights: Record<string, Rights>;
  /** Such a key also keeps the rights that it has in buckets that are not listed, as it has made them. */
  createsBuckets: boolean;
}

export type BucketProps = Bucket & AdminProps;
export type KeyProps = Key & AdminProps;
