import * as pulumi from "@pulumi/pulumi";
import { isPlainObject, mapValues } from "../components/core/values";
import { markLike, type Props } from "../sandbox/plugins/values";
import type { Answer, Question } from "./answer";
import { answerCroft } from "./dynamic";
import { generate } from "./generated";
import { answerHetzner, lookUpAtHetzner } from "./hetzner";
import { Cluster } from "./kubernetes";

/** A resource that the program has declared or read. Its secrets are in the clear. */
export interface MockedResource {
  /** Its type's token, such as `hcloud:index/server:Server`. */
  type: string;
  /** Its name in Pulumi. */
  name: string;
  /** Its arguments. */
  inputs: pulumi.Inputs;
}

export interface MockOptions {
  /** The text under each key of the Secrets and ConfigMaps that the program reads, by `<namespace>/<name>`. */
  existing?: Record<string, Record<string, string>>;
  /** Outputs of your own for a resource. They take precedence. */
  outputs?: (resource: MockedResource) => pulumi.Inputs | undefined;
  /** Results of your own for a provider's function, such as `hcloud:index/getServers:getServers`. They take precedence. */
  call?: (args: pulumi.runtime.MockCallArgs) => pulumi.Inputs | undefined;
}

export interface CroftMocks extends pulumi.runtime.Mocks {
  /** Waits until the program has declared everything. Then lists the resources of one type, or all, sorted by name. */
  resources(type?: string): Promise<MockedResource[]>;
}

function revealed(value: unknown): unknown {
  const plain: unknown = pulumi.runtime.unwrapRpcSecret(value);
  if (Array.isArray(plain)) return plain.map(revealed);
  return isPlainObject(plain) ? mapValues(plain, revealed) : plain;
}

/** The SDK leaves this out of its types. `disconnect` waits too, but the program could declare nothing after it. */
const { waitForRPCs } = pulumi.runtime as unknown as { waitForRPCs: () => Promise<void> };

/**
 * Mocks for `pulumi.runtime.setMocks` that fill in what providers would: passwords, keys, certificates, ids and addresses.
 * Any other resource gets its inputs back. They start no process, and open no connection.
 *
 * @example
 * const mocks = createMocks();
 * await pulumi.runtime.setMocks(mocks, "shop", "test");
 */
export function createMocks(options: MockOptions = {}): CroftMocks {
  const declared: MockedResource[] = [];
  const cluster = new Cluster(options.existing ?? {});

  function answer(question: Question): Answer | Promise<Answer> {
    if (question.type.startsWith("pulumi-nodejs:dynamic/croft:")) return answerCroft(question);
    if (question.type.startsWith("hcloud:")) return answerHetzner(question);
    if (question.type.startsWith("kubernetes:")) return cluster.answer(question);
    return generate(question);
  }

  return {
    async newResource({ type, name, inputs: marked, id: givenId, custom }) {
      const resource = { type, name, inputs: revealed(marked) as Props };
      const question = { ...resource, id: givenId || undefined, serial: declared.push(resource) };
      const { id = givenId || `${name}-id`, outputs = {} } =
        custom && !pulumi.containsUnknowns(marked) ? await answer(question) : {};
      return { id, state: { ...marked, ...markLike(outputs, marked), ...options.outputs?.(resource) } };
    },
    call(args) {
      const found = args.token.startsWith("hcloud:") ? lookUpAtHetzner(args.token, args.inputs) : {};
      return { ...args.inputs, ...found, ...options.call?.(args) };
    },
    async resources(type) {
      await waitForRPCs();
      return declared
        .filter((resource) => type === undefined || resource.type === type)
        .sort((a, b) => a.name.localeCompare(b.name));
    },
  };
}
