// `croft logs --access`.
import { accessLogCommand, labelOf, redact, type Visit, visitOf } from "../../components/hosts/commands";
import { CroftError } from "../../components/core/errors";
import type { StackHost } from "../../components/services/state";
import { printable } from "../table";
import { printEntries } from "./journal";
import { journalsOf, type LogOptions } from "./logs";
import { choose, isServer, originOf, readHosts, tenantsOf } from "../hosts/select";

const domainsOf = ({ release }: StackHost): string[] => release?.domains ?? [];

/** A site with no domain gets all requests that no neighbour does. */
function sitesOf(all: readonly StackHost[], host: StackHost): { domains: string[]; others: string[] } {
  if (isServer(host) || host.sharedServer === undefined) return { domains: [], others: [] };
  return { domains: domainsOf(host), others: tenantsOf(all, host).flatMap(domainsOf) };
}

export async function visits(name: string, options: LogOptions): Promise<void> {
  const all = readHosts(options);
  const journals = journalsOf(all, choose(all, name, options.instance));
  if (!journals.some(({ host }) => isServer(host) || host.release?.hasSite)) {
    throw new CroftError(`"${name}" has no public site, so it has no access log.\n    fix: leave out --access`);
  }
  const print = ({ origin: host, ...visit }: Visit & { origin: StackHost }): void => {
    if (options.json) return console.log(JSON.stringify({ ...originOf(host), ...visit }));
    const { time, address, method, path, status, bytes, seconds } = visit;
    const start = [time, ...(journals.length > 1 ? [labelOf(host)] : []), address, method].join(" ");
    console.log(printable(`${start} ${visit.host}${path} ${status ?? "-"} ${bytes}B ${Math.round(seconds * 1000)}ms`));
  };
  const sources = journals.map(({ host, secrets }) => ({
    host,
    command: accessLogCommand({ ...options, ...sitesOf(all, host) }),
    parse: (line: string) => {
      const visit = visitOf(line);
      return { ...visit, path: redact(visit.path, secrets), origin: host };
    },
  }));
  await printEntries(sources, print, options);
}
