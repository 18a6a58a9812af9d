// What the SSH steps that follow a release share: they converge, are never replaced, and find drift.
import type { dynamic } from "@pulumi/pulumi";
import { SECOND } from "../../core/duration";
import { canonicalJson } from "../../core/values";
import { ConnectError } from "./connect";
import { unlessGone } from "./gone";
import type { Target } from "./target";

export interface StepProps extends Target {
  /** The id of the `HostSetup`. A new one may mean a new, empty volume. */
  setupId: string;
}

export interface Step<Props extends StepProps> {
  /** Makes the host match `props`. It can be run again. */
  apply(props: Props, olds?: Props): Promise<void>;
  /** Whether the host matches `props`. It changes nothing. */
  holds(props: Props): Promise<boolean>;
  /** Succeeds where there is nothing to remove. */
  remove(props: Props): Promise<void>;
  /** Throws for a change that must not be made. It runs at preview. */
  refuse?(olds: Props, news: Props): void;
}

/** The passwords or keys that a service's steps set, all at once. */
export interface Logins<Login extends StepProps> {
  /** The providers of its steps, by their names in a state. */
  steps: Record<string, dynamic.ResourceProvider>;
  /** The name of the step that revokes a login's predecessors. Until it has run, its state has the login that is in use. */
  revoker: string;
  isLogin: (props: StepProps) => props is Login;
  /** Those that the service would not let in, in words. */
  refused(target: Target, wanted: readonly Login[]): Promise<string[]>;
  /** Locks out all others that Croft has made. */
  revokeOthers(target: Target, wanted: readonly Login[]): Promise<void>;
}

/** Thrown where the host answers and the service on it does not. */
export class ServiceDown extends ConnectError {
  constructor(message: string) {
    super("unreachable", message);
  }
}

type State<Props> = Props & { drifted?: boolean };

export function stepProvider<Props extends StepProps>(
  step: Step<Props>,
): dynamic.ResourceProvider<Props, State<Props>> {
  const isLive = (props: Props): boolean => props.renderTo === undefined;
  return {
    async diff(_id, olds, news) {
      step.refuse?.(olds, news);
      return { changes: canonicalJson(olds) !== canonicalJson(news), deleteBeforeReplace: true };
    },

    async create(props) {
      if (isLive(props)) await step.apply(props);
      return { id: props.server, outs: props };
    },

    async update(_id, olds, news) {
      if (isLive(news)) await step.apply(news, isLive(olds) ? olds : undefined);
      return { outs: news };
    },

    async read(id, state) {
      if (!state || !isLive(state)) return { id, props: state };
      const { drifted: _, ...props } = state;
      try {
        const connectTimeout = Math.min(state.connectTimeout, 10 * SECOND);
        const holds = await unlessGone(state, () => step.holds({ ...state, connectTimeout }));
        return { id, props: (holds ? props : { ...props, drifted: true }) as State<Props> };
      } catch (error) {
        // A refresh must get past a dead host. Its release reports it.
        if (!(error instanceof ConnectError)) throw error;
        return { id, props: state };
      }
    },

    async delete(_id, props) {
      if (isLive(props)) await step.remove(props);
    },
  };
}
