// Random values, keys and certificates. They are real ones, made by the code of the sandbox's plugins.
import { random } from "../sandbox/plugins/random/provider";
import { tls } from "../sandbox/plugins/tls/provider";
import type { Answer, Question } from "./answer";

const RANDOM = /^random:.*:Random(Password|String|Bytes|Id|Uuid4?)$/;

export async function generate({ type, name, inputs }: Question): Promise<Answer> {
  const provider = type.startsWith("tls:") ? tls : RANDOM.test(type) ? random : undefined;
  const { signal } = new AbortController();
  return (await provider?.create({ type, name, inputs, preview: false, signal })) ?? {};
}
