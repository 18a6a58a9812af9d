// Croft's own resources. Those that only keep records are worked out by their real providers, and the others do nothing.
import { load } from "../components/providers";
import { type Props, secret } from "../sandbox/plugins/values";
import type { Answer, Question } from "./answer";

/** Each provider that does its work in `check`, with the output that this gives. */
const RECORDS: Record<string, ((checked: Props) => Props) | undefined> = {
  BackupKeyring: ({ keys }) => ({ keys: secret(keys) }),
  RotationClock: ({ ticks }) => ({ ticks }),
  SecretRecord: ({ history, values }) => ({ history, values: secret(values) }),
};

export async function answerCroft({ type, inputs }: Question): Promise<Answer> {
  const kind = type.slice(type.lastIndexOf(":") + 1);
  const outputsOf = RECORDS[kind];
  if (!outputsOf) return {};
  // With a store, the record would be read from a person's real one.
  const { store, ...news } = inputs;
  const checked = await load(kind).check?.({}, news);
  return { outputs: outputsOf(checked?.inputs as Props) };
}
