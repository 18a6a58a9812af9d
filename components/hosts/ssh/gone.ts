// The servers that Hetzner has said are gone. A refresh would otherwise wait for each of their steps to time out.
import { getOrAdd } from "../../core/values";
import { ConnectError } from "./connect";
import type { Target } from "./target";

/** By server id, which Hetzner never uses again. One process serves all of a run's steps. */
const verdicts = new Map<string, { gone: Promise<void>; declare(): void }>();

function verdictOn(serverId: string): { gone: Promise<void>; declare(): void } {
  return getOrAdd(verdicts, serverId, () => {
    let declare = (): void => undefined;
    const gone = new Promise<void>((resolve) => (declare = resolve));
    return { gone, declare };
  });
}

export const noteGone = ({ serverId }: Target): void => verdictOn(serverId).declare();

/** For work that only looks at a host. It fails as an unreachable host does, as soon as that is known to be gone. */
export function unlessGone<T>({ server, serverId }: Target, work: () => Promise<T>): Promise<T> {
  const failure = verdictOn(serverId).gone.then(() => {
    throw new ConnectError("unreachable", `Hetzner no longer has ${server}.`);
  });
  return Promise.race([failure, work()]);
}
