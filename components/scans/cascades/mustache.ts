// Mustache templates over a finding. A finding comes from the host that was scanned, so none of it is trusted.
import { isIP, isIPv6 } from "node:net";
import Mustache from "mustache";
import type { RawFinding, ScanObject } from "../model";

/** Why a finding cannot fill a template. */
export class Unusable extends Error {}

/** Where the text goes: a scanner's argument, an init container's command, which may be a shell's, or anywhere else. */
export type Use = "argument" | "command" | "text";

const REFERENCE = /\$\(/g;

const FORBIDDEN: Record<Use, RegExp> = {
  text: /\0/,
  // Some scanners are started by a script that splits their arguments again.
  argument: /\p{Cc}|(^|\s)[-@]/u,
  command: /^[-@]|[^\w.:/@%+=,[\]-]/,
};

/** Escapes nothing, and passes each value by a check. */
class Filler extends Mustache.Writer {
  constructor(private readonly check: (value: string, name: string) => string) {
    super();
  }

  override render(...args: Parameters<Mustache.Writer["render"]>): string {
    try {
      return super.render(...args);
    } catch (error) {
      // A name such as `name.repeat` leads to a method, which Mustache calls.
      throw error instanceof Unusable ? error : new Unusable("the template names something that is not a value");
    }
  }

  override unescapedValue([, name = ""]: string[], context: Mustache.Context): string {
    const value: unknown = context.lookup(name);
    const items = Array.isArray(value) ? (value as unknown[]) : [value];
    const text = items.some((item) => item === undefined || typeof item === "object") ? "" : items.join(",");
    if (text === "") throw new Unusable(`the finding has no ${name}`);
    return this.check(text, name);
  }

  override escapedValue(token: string[], context: Mustache.Context): string {
    return this.unescapedValue(token, context);
  }
}

function hostOrIp({ attributes }: RawFinding): string | undefined {
  const { hostname, ip_addresses: addresses } = attributes ?? {};
  const host: unknown = hostname || (Array.isArray(addresses) ? addresses.toSorted()[0] : undefined);
  // Anything else could turn a URL towards another host.
  return typeof host === "string" && (isIP(host) || /^\w[\w.-]*$/.test(host)) ? host : undefined;
}

/** Throws `Unusable` where a value is missing, or could be taken for more than a value. */
export function render(template: string, finding: RawFinding, scan: ScanObject | undefined, use: Use): string {
  const host = hostOrIp(finding);
  const view = { ...finding, ...scan, $: { hostOrIP: host } };
  const bracketed = template.replace(
    /(:\/\/)?(\{\{\{? *\$\.hostOrIP *\}?\}\})(:)?/g,
    (whole, before = "", tag, after = "") =>
      (before || after) && isIPv6(host ?? "") ? `${before}[${tag}]${after}` : whole,
  );
  const filler = new Filler((value, name) => {
    if (FORBIDDEN[use].test(value)) throw new Unusable(`its ${name} could be taken for an option or a command`);
    return value;
  });
  const text = filler.render(bracketed, view);
  if (use !== "text" && /^[-@]/.test(text) && !/^(\{\{[#^][^}]*\}\})*[-@]/.test(template)) {
    throw new Unusable("it would turn a parameter into an option");
  }
  // Kubernetes would put a variable's value there, which may be a secret.
  const own = new Filler(() => "x").render(bracketed, view);
  const fillsName = template.match(/\$\([^)]*/g)?.some((reference) => reference.includes("{{"));
  if (text.match(REFERENCE)?.length !== own.match(REFERENCE)?.length || fillsName) {
    throw new Unusable("it would refer to one of the scanner's variables");
  }
  return text;
}

/** The values that a template of a scope limiter stands for. */
export function renderScope(template: string, finding: RawFinding, aliases: Record<string, string> = {}): string[] {
  const expanded = template.replace(/\{\{\{? *\$\.([\w-]+) *\}?\}\}/g, (whole, name: string) =>
    Object.hasOwn(aliases, name) ? (aliases[name] as string) : whole,
  );
  const [, helper, inner = expanded] =
    /^\s*\{\{#(asList|getValues|split)\}\}(.*)\{\{\/\1\}\}\s*$/s.exec(expanded) ?? [];
  const path = inner.trim().split(".");
  const [list, item] = helper === "asList" ? [path.join("."), "."] : [path.slice(0, -1).join("."), path.at(-1)];
  const view = { ...finding, $: { hostOrIP: hostOrIp(finding) } };
  const values: string[] = [];
  const filler = new Filler((value) => (values.push(value), value));
  if (helper === undefined || helper === "split") {
    const text = filler.render(inner, view);
    return helper ? text.split(",").map((part) => part.trim()) : [text];
  }
  filler.render(`{{#${list}}}{{${item}}}{{/${list}}}`, view);
  if (values.length === 0) throw new Unusable(`the finding has no ${list}`);
  return values;
}
