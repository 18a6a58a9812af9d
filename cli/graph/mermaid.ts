import type { Graph, GraphNode, Kind } from "./graph";

const SHAPES: Record<Exclude<Kind, "server">, readonly [string, string]> = {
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

/** A flowchart, in which a server is a box around its services. Nodes are numbered, so that users' names stand only in quoted labels. */
export function toMermaid({ nodes, edges }: Graph): string {
  const ids = new Map(nodes.map(({ id, kind }, index) => [id, `${kind}${index + 1}`]));
  const servers = new Set(nodes.filter(({ kind }) => kind === "server").map(({ id }) => id));
  const serverOf = new Map(edges.filter(({ to }) => servers.has(to)).map(({ from, to }) => [from, to]));
  const within = (server?: string): string[] => nodes.filter(({ id }) => serverOf.get(id) === server).flatMap(draw);
  function draw({ id, kind, name, detail }: GraphNode): string[] {
    if (kind !== "server") return [`${ids.get(id)}${SHAPES[kind].join(`"${escape(name)}<br>${escape(detail)}"`)}`];
    return [`subgraph ${ids.get(id)}["server ${escape(name)}"]`, ...within(id).map((line) => `  ${line}`), "end"];
  }
  const arrows = edges
    .filter(({ to }) => !servers.has(to))
    .map(({ from, to, label }) => `${ids.get(from)} -->|"${escape(label)}"| ${ids.get(to)}`);
  return ["flowchart LR", ...within(), ...arrows].join("\n  ");
}
