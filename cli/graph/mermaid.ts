import type { Graph, Kind } from "./graph";

const SHAPES: Record<Kind, readonly [string, string]> = {
  service: ["[", "]"],
  database: ["[(", ")]"],
  bucket: ["[(", ")]"],
  connection: ["[[", "]]"],
  secret: ["([", "])"],
  scan: ["{{", "}}"],
};

/** Even inside quotes, Mermaid reads HTML, Markdown and `direction LR`. Its entity codes are always text. */
const escape = (text: string): string =>
  text.replace(/[^A-Za-z0-9 ./-]|(?<=direction) /gu, (character) => `#${character.codePointAt(0)};`);

/** A flowchart. Nodes are numbered, so that users' names stand only in quoted labels. */
export function toMermaid({ nodes, edges }: Graph): string {
  const ids = new Map(nodes.map(({ id, kind }, index) => [id, `${kind}${index + 1}`]));
  const lines = [
    ...nodes.map(
      ({ id, kind, name, detail }) => `${ids.get(id)}${SHAPES[kind].join(`"${escape(name)}<br>${escape(detail)}"`)}`,
    ),
    ...edges.map(({ from, to, label }) => `${ids.get(from)} -->|"${escape(label)}"| ${ids.get(to)}`),
  ];
  return ["flowchart LR", ...lines].join("\n  ");
}
