// The inputs of the steps that configure PostgreSQL. They are read from state, so a key is never renamed.
import type { StepProps } from "../../hosts/ssh/step-provider";

export interface ClusterProps extends StepProps {
  majorVersion: number;
  upgradeFrom?: number;
}

export interface Database {
  database: string;
  renamedFrom?: string;
  /** The owner's. */
  password: string;
  extensions: string[];
  onDelete: "retain" | "drop";
}

export interface User {
  database: string;
  user: string;
  password: string;
  /** Whether the config lists it, or a link has made it. */
  kind: "user" | "link";
  admin: boolean;
  read: boolean;
  write: boolean;
}

export type DatabaseProps = Database & StepProps;
export type UserProps = User & StepProps;
