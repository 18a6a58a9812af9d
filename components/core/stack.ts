// A stack's state as the Pulumi CLI exports it. Each domain's `state.ts` reads its own resources with these.

export interface StackResource {
  urn: string;
  type: string;
  id?: string;
  parent?: string;
  /** The provider's URN and id, joined by `::`. */
  provider?: string;
  created?: string;
  dependencies?: string[];
  propertyDependencies?: Record<string, string[] | null>;
  deletedWith?: string;
  protect?: boolean;
  /** Set on a resource that the program only reads. */
  external?: boolean;
  /** Set on a resource that waits to be deleted. */
  delete?: boolean;
  /** Set on a resource that was deleted, and whose replacement has not been made. */
  pendingReplacement?: boolean;
  inputs?: Record<string, unknown>;
  outputs?: Record<string, unknown>;
}

/** Pulumi's mark of a secret, which is a key and its value. */
const SECRET = ["4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"] as const;

function revealed(_key: string, value: Record<string, unknown> | null): unknown {
  const isOpen = value?.[SECRET[0]] === SECRET[1] && typeof value.plaintext === "string";
  return isOpen ? JSON.parse(value.plaintext as string, revealed) : value;
}

/** A copy with each open secret replaced by its value. */
export const reveal = <T>(value: T): T => JSON.parse(JSON.stringify(value), revealed) as T;

export const inputsOf = <Inputs>({ inputs = {} }: StackResource): Inputs => reveal(inputs) as Inputs;

export const providerOf = ({ provider }: StackResource, state: readonly StackResource[]): StackResource | undefined =>
  state.find(({ urn, id }) => `${urn}::${id}` === provider);

/** A value as an open secret, which an import encrypts. */
export const conceal = (value: unknown): object => ({ [SECRET[0]]: SECRET[1], plaintext: JSON.stringify(value) });

/** The type that one of Croft's dynamic resources has in a state. */
export const dynamicType = (provider: string): string => `pulumi-nodejs:dynamic/croft:${provider}`;

export const nameOf = (urn: string): string => urn.split("::").slice(3).join("::");

/** The stack and the project that a URN is in. */
export function placeOf(urn: string): { stack: string; project: string } {
  const [stack = "", project = ""] = urn.slice("urn:pulumi:".length).split("::");
  return { stack, project };
}

/** Croft's dynamic resources of one provider, each with its outputs. */
export function dynamicIn<Outputs>(
  resources: readonly StackResource[],
  provider: string,
): (StackResource & { state: Outputs })[] {
  return resources
    .filter(({ type }) => type === dynamicType(provider))
    .map((resource) => ({ ...resource, state: reveal(resource.outputs ?? {}) as Outputs }));
}
