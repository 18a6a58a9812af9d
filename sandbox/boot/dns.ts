// A name server that answers from the Hetzner stand-in's zones, and asks no other.
import dgram from "node:dgram";
import { once } from "node:events";
import net from "node:net";
import * as packets from "dns-packet";
import { type Project, readProject, type Rrset } from "../plugins/hcloud/project";
import type { Context } from "../world/part";
import { HOSTS, OUTSIDE } from "./addresses";

const PORT = 53;
const NO_SUCH_NAME = 3;
const MAX_ALIASES = 8;

type Records = Pick<Rrset, "zone" | "name" | "type" | "records">;

const OWN: Records[] = Object.entries(HOSTS).map(([zone, value]) => ({
  zone,
  name: "@",
  type: "A",
  records: [{ value }],
}));

const absolute = (name: string, zone: string) =>
  name === "@" ? zone : name.endsWith(".") ? name.slice(0, -1) : `${name}.${zone}`;

/** The record sets of a name, or else of the nearest wildcard above it. */
function setsOf(all: Records[], name: string): Records[] {
  const labels = name.toLowerCase().split(".");
  const names = [labels, ...labels.map((_, index) => ["*", ...labels.slice(index + 1)])].map((it) => it.join("."));
  const found = names.map((wanted) => all.filter((set) => absolute(set.name, set.zone) === wanted));
  return found.find((sets) => sets.length > 0) ?? [];
}

function answersOf({ zone, type, records }: Records, name: string): packets.Answer[] {
  return records.flatMap(({ value }): packets.Answer[] => {
    if (type === "A" || type === "AAAA") return [{ name, type, data: value }];
    if (type === "CNAME") return [{ name, type, data: absolute(value, zone) }];
    const strings = [...value.matchAll(/"((?:[^"\\]|\\.)*)"/g)].map(([, text = ""]) => text.replace(/\\(.)/g, "$1"));
    return type === "TXT" ? [{ name, type, data: strings }] : [];
  });
}

/** The answers to a question, or undefined if the name does not exist. Several records take turns to come first. */
export function resolve({ rrsets }: Pick<Project, "rrsets">, question: { name: string; type: string }, turn = 0) {
  const aliases: packets.Answer[] = [];
  for (let { name } = question; aliases.length < MAX_ALIASES;) {
    const sets = setsOf([...OWN, ...rrsets], name);
    if (sets.length === 0) return undefined;
    const [alias] = sets.filter(({ type }) => type === "CNAME").flatMap((set) => answersOf(set, name));
    if (alias?.type !== "CNAME" || question.type === "CNAME") {
      const answers = sets.filter(({ type }) => type === question.type).flatMap((set) => answersOf(set, name));
      return [...aliases, ...answers.splice(turn % answers.length), ...answers];
    }
    aliases.push(alias);
    name = alias.data;
  }
  return aliases;
}

export async function startDns({ dir, supervisor }: Context): Promise<void> {
  const turns = new Map<string, number>();
  function respond(message: Buffer): packets.Packet | undefined {
    try {
      const { id, questions: [question] = [] } = packets.decode(message);
      if (!question) return undefined;
      const key = `${question.type} ${question.name}`;
      turns.set(key, (turns.get(key) ?? -1) + 1);
      const answers = resolve(readProject(dir), question, turns.get(key));
      const flags = packets.AUTHORITATIVE_ANSWER | packets.RECURSION_DESIRED | packets.RECURSION_AVAILABLE;
      return { id, type: "response", flags: flags | (answers ? 0 : NO_SUCH_NAME), questions: [question], answers };
    } catch {
      return undefined;
    }
  }

  const udp = dgram.createSocket("udp4", (message, { port, address }) => {
    const response = respond(message);
    if (response) udp.send(packets.encode(response), port, address, () => undefined);
  });
  const tcp = net.createServer((socket) => {
    let pending = Buffer.alloc(0);
    socket.unref().on("error", () => undefined);
    socket.on("data", (chunk) => {
      pending = Buffer.concat([pending, chunk]);
      for (let end; pending.length >= 2 && (end = 2 + pending.readUInt16BE()) <= pending.length;) {
        const response = respond(pending.subarray(2, end));
        if (response) socket.write(packets.streamEncode(response));
        pending = pending.subarray(end);
      }
    });
  });
  await Promise.all([udp.bind(PORT, OUTSIDE), tcp.listen(PORT, OUTSIDE)].map((server) => once(server, "listening")));
  supervisor.atStop(async () => {
    udp.close();
    tcp.close();
  });
}
