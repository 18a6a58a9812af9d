// The inputs of the steps that configure PostgreSQL. They are read from state, so a key is never renamed.
import type { StepProps } from "../../hosts/ssh/step-provider";
import type { Revocation } from "../credential";

export interface ClusterProps extends StepProps {
  majorVersion: number;
  upgradeFrom?: number;
}

export interface Database extends Revocation {
  database: string;
  renamedFrom?: string;
  /** The owner's. */
  password: string;
  extensions: string[];
  /** By extension, for those that are to be in a certain one. */
  schemas?: Record<string, string>;
  locale?: string;
  onDelete: "retain" | "drop";
}

export interface User extends Revocation {
  database: string;
  user: string;
  /** Of a link: which of the user's logins has the password. The first has the user's own name. */
  login?: string;
  password: string;
  /** Whether the config lists it, or a link has made it. */
  kind: "user" | "link";
  admin: boolean;
  read: boolean;
  write: boolean;
}

export type DatabaseProps = Database & StepProps;
export type UserProps = User & StepProps;
export type LoginProps = Pick<User, "user" | "login" | "password"> & StepProps;
