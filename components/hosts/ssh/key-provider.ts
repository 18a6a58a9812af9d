// A server's part in one revision of the stack's SSH key. Its deletion revokes the key. Pulumi deletes last, and only once every
// step that has the key in its state has got the next one or is gone. So no kill leaves a step with a key that is refused.
import type { dynamic } from "@pulumi/pulumi";
import { MINUTE } from "../../core/duration";
import { canonicalJson } from "../../core/values";
import { notePresentLogin, presentLogin } from "./connect";
import { run } from "./jobs";
import { expectSuccess, showNotices } from "./output";
import type { Login } from "./target";

async function revoke(login: Login): Promise<void> {
  if (login.renderTo !== undefined) return;
  const outcome = await run(login, { folder: __dirname, script: "revoke.sh", timeout: MINUTE, readOnly: true });
  expectSuccess(`revoke the old SSH key on ${login.server}`, outcome);
  showNotices(login.server, outcome, []);
}

export const provider: dynamic.ResourceProvider<Login, Login> = {
  async check(_olds, login) {
    notePresentLogin(login);
    return { inputs: login };
  },
  diff: async (_id, olds, news) => ({ changes: canonicalJson(olds) !== canonicalJson(news) }),
  create: async (login) => ({ id: login.server, outs: login }),
  update: async (_id, _olds, news) => ({ outs: news }),
  delete: async (_id, login) => revoke(presentLogin(login)),
};
