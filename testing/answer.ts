import type { Props } from "../sandbox/plugins/values";

/** A resource that a program declares or reads. */
export interface Question {
  type: string;
  name: string;
  /** With no secret marks. */
  inputs: Props;
  /** The id of one that is read or imported. */
  id: string | undefined;
  /** Counts the resources, from 1. */
  serial: number;
}

/** What its provider would add to its inputs. */
export interface Answer {
  id?: string;
  outputs?: Props;
}
