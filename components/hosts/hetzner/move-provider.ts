// Lifts Hetzner's protection from addresses that are about to be replaced by others in a new location.
import type { dynamic } from "@pulumi/pulumi";
import { CroftError, messageOf } from "../../core/errors";
import { type ApiAccess, HetznerApi } from "./api";

export interface MoveProps {
  server: string;
  /** Set where protected addresses, which have these ids, are to go. */
  move?: { addresses: number[]; api: ApiAccess };
}

async function unprotect({ server, move }: MoveProps): Promise<object> {
  for (const id of move?.addresses ?? []) {
    await new HetznerApi(move?.api)
      .act(`primary_ips/${id}`, "change_protection", { delete: false })
      .catch((error: unknown) => {
        throw new CroftError(`Cannot release the addresses of ${server}: ${messageOf(error)}\n    fix: run this again`);
      });
  }
  return { server };
}

export const provider: dynamic.ResourceProvider<MoveProps, object> = {
  diff: async (_id, _olds, { move }) => ({ changes: move !== undefined }),
  create: async (props) => ({ id: props.server, outs: await unprotect(props) }),
  update: async (_id, _olds, news) => ({ outs: await unprotect(news) }),
};
