// nuclei writes nothing both for a clean target and for one that is down. Its trace of requests tells the two apart.
import { unbracketed } from "../../core/text";
import type { RawFinding } from "../model";
import { unreached } from "./findings";

/** A line of the trace. */
export interface Request {
  type: string;
  address: string;
  /** `none` where there was an answer. */
  error: string;
  kind?: string;
}

/** How the requests of one protocol to one address went. A trace has thousands of lines for each. */
export interface Contact extends Pick<Request, "type" | "address"> {
  answered: boolean;
  /** The errors since the last answer. */
  errors: number;
  /** Whether one of those says that nothing listens there. */
  refused: boolean;
}

/** nuclei skips a host's remaining templates after one refusal, or after 30 errors in a row. It counts each twice. */
const MAX_ERRORS = 15;
/** The other protocols ask a third party, or log an answer where they got none. */
const DIRECT = ["http", "tcp", "ssl", "websocket", "headless"];

export function tally(contacts: Map<string, Contact>, { type, address, error, kind }: Request): void {
  const key = `${type} ${address}`;
  const { answered = false, errors = 0, refused = false } = contacts.get(key) ?? {};
  const outcome =
    error === "none"
      ? { answered: true, errors: 0, refused: false }
      : { answered, errors: errors + 1, refused: refused || kind === "network-permanent-error" };
  contacts.set(key, { type, address, ...outcome });
}

/** Without a scheme, a target's port is whichever each template asks for. */
function endpointOf(target: string): { host: string; port: string; isWeb: boolean } | undefined {
  const url = target.includes("://") ? target : `any://${target}`;
  if (!URL.canParse(url)) return undefined;
  const { protocol, hostname, port } = new URL(url);
  const usual = { "http:": "80", "https:": "443" }[protocol];
  return { host: unbracketed(hostname.toLowerCase()), port: port || (usual ?? ""), isWeb: usual !== undefined };
}

/** Those that the parameters name one by one. A range, an AS number or a variable's value has no line of its own. */
function targetsIn(parameters: readonly string[]): string[] {
  return parameters
    .flatMap((word, index) => {
      const [option, value = parameters[index + 1] ?? ""] = word.split(/=(.*)/s);
      return /^--?(u|target)$/.test(option ?? "") ? value.split(",") : [];
    })
    .filter((target) => !/^([\da-f.:]+\/\d+|AS\d+|\/.*)$|\$\(/i.test(target));
}

/** The first of these lists that has any. */
const best = (...lists: readonly Contact[][]): Contact[] => lists.find((list) => list.length > 0) ?? [];

function gapsIn(contacts: readonly Contact[], location?: string, isWeb: boolean = false): RawFinding[] {
  const web = contacts.filter(({ type }) => isWeb && type === "http");
  const direct = contacts.filter(({ type }) => DIRECT.includes(type));
  const answered = best(web, direct, [...contacts]).filter((contact) => contact.answered);
  if (answered.length === 0) return [unreached("nuclei got no answer to any request.", location)];
  const lost = answered.every(({ errors, refused }) => refused || errors >= MAX_ERRORS);
  return lost ? [unreached("It stopped answering, so nuclei skipped the rest of its templates.", location)] : [];
}

export function nucleiGaps(contacts: readonly Contact[], parameters: readonly string[]): RawFinding[] {
  const endpoints = targetsIn(parameters).flatMap((target) => endpointOf(target.trim()) ?? []);
  if (endpoints.length === 0) return gapsIn(contacts);
  return endpoints.flatMap(({ host, port, isWeb }) => {
    // The trace writes an address as HOST:PORT, where the port may be empty, and IPv6 may have brackets.
    const parts = ({ address }: Contact): string[] =>
      address
        .toLowerCase()
        .replace(/[[\]]/g, "")
        .split(/:(?=\d*$)/);
    const ofHost = contacts.filter((contact) => parts(contact)[0] === host);
    const ofPort = ofHost.filter((contact) => port !== "" && parts(contact)[1] === port);
    return gapsIn(best(ofPort, ofHost), port ? `${host}:${port}` : host, isWeb);
  });
}
