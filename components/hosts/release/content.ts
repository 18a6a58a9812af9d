// Turns templates into outputs, and keeps track of which values are secret.
import * as pulumi from "@pulumi/pulumi";
import { isPending } from "../../core/pulumi/outputs";
import { mapLeaves } from "../../core/values";
import type { HostFile, Template } from "../workload";

const MASK = "[secret]";

function fill({ values, render }: Template): pulumi.Output<string> {
  return pulumi.output(values).apply((known) => render(known as never));
}

/** `ifSecret` where the value turns out to be a secret, and `otherwise` where it does not. */
function bySecrecy(value: unknown, ifSecret: unknown, otherwise: unknown): unknown {
  if (!isPending(value)) return otherwise;
  return pulumi.isSecret(pulumi.output(value as pulumi.Input<string>)).then((is) => (is ? ifSecret : otherwise));
}

export function contentOf({ content, secret }: Pick<HostFile, "content" | "secret">): pulumi.Input<string> {
  const text = typeof content === "string" ? content : fill(content);
  return secret ? pulumi.secret(text) : text;
}

/** The content with a mask in the place of each secret. */
export function maskedContentOf({ content, secret }: Pick<HostFile, "content" | "secret">): pulumi.Input<string> {
  if (typeof content === "string") return secret ? `${MASK}\n` : content;
  const values = mapLeaves(content.values, (leaf) => bySecrecy(leaf, MASK, leaf)) as Template["values"];
  return contentOf({ content: { ...content, values }, secret });
}

/** The secret values in the files, to be struck from any logs that are shown. */
export function secretsOf(files: readonly HostFile[]): pulumi.Output<string[]> {
  const found: unknown[] = [];
  for (const { content } of files) {
    if (typeof content !== "string") mapLeaves(content.values, (leaf) => found.push(bySecrecy(leaf, leaf, "")));
  }
  return pulumi.secret(pulumi.all(found).apply((values) => [...new Set(values.filter(Boolean).map(String))].sort()));
}
