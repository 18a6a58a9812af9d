// A service's backup keys. Each `backup.keyRevision` has a key of its own, and repositories of its own beside the earlier ones.
import * as pulumi from "@pulumi/pulumi";
import { scopedName } from "../../core/names";
import type { HostGroup } from "../../hosts/group";
import { declareKeyring, hasKeyring, keptKey, keptKeys } from "../../hosts/keyring";
import { originalName } from "../../hosts/placement";
import type { HostConfig } from "../../hosts/schema";
import type { Server } from "../../hosts/shared/server";
import { GeneratedSecret } from "../../secrets/generated-secret";
import type { BackupKeys } from "./engine";
import { FIRST_KEY, idOfRevision, keyNameOf } from "./key-names";

interface KeyArgs {
  group: HostGroup;
  config: HostConfig;
  server: Server | undefined;
  revision: string | undefined;
}

export function declareKeys(name: string, args: KeyArgs, parent: pulumi.Resource): BackupKeys {
  const { group, config, server, revision } = args;
  const [stem, holder] = [scopedName(group.scope, originalName(config)), server ?? parent];
  // Only a keyring outlives the secret of one revision.
  if (revision !== undefined && !hasKeyring(holder)) declareKeyring(`${name}-backup-keys`, holder);
  const declare = (id: string, protect: boolean): pulumi.Output<string> => {
    const spec = { ...group.scope, name: keyNameOf(stem, id), keys: ["key"], length: 48, rotate: false, protect };
    return keptKey(spec.name, new GeneratedSecret(keyNameOf(name, id), spec, { parent }).value("key"), holder);
  };
  // A service may leave a shared server at any time. Its data stays there, and its key in the keyring.
  const first = declare(FIRST_KEY, !server && (config.protect ?? group.settings.protect));
  const keyId = revision === undefined ? FIRST_KEY : idOfRevision(revision);
  const keyName = keyNameOf(stem, keyId);
  const key = keyId === FIRST_KEY ? first : declare(keyId, false);

  const { names, keyOf } = keptKeys(keyNameOf(stem, FIRST_KEY), holder);
  const earlierNames = names.apply((all) => all.filter((other) => other !== keyName));
  const earlierKeys = earlierNames.apply((all) => pulumi.all(all.map(keyOf)).apply((keys) => keys.join("\n")));
  return { key, keyId, keyName, earlierNames, earlierKeys };
}
