// Rules that Hetzner's API applies to every type of resource.
import { z } from "zod";
import type { Created } from "../provider";
import type { Props } from "../values";
import { changeProject, type Labels, type Named, type Project, readProject } from "./project";

/** An error of the API. The provider prints its code in brackets. */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    readonly reason: string,
  ) {
    super(`${reason} (${code})`);
  }
}

export function refuse(code: string, message: string): never {
  throw new Refusal(code, message);
}

export function demand(condition: unknown, field: string, rule: string): asserts condition {
  if (!condition) refuse("invalid_input", `invalid input in field '${field}': ${rule}`);
}

export const find = <T extends Named>(list: T[], id: number | string): T | undefined =>
  list.find((item) => String(item.id) === String(id));

export const findByIdOrName = <T extends Named>(list: T[], key: string): T | undefined =>
  find(list, key) ?? list.find((item) => item.name === key);

export const get = <T extends Named>(list: T[], id: number | string, noun: string): T =>
  find(list, id) ?? refuse("not_found", `${noun} with ID '${id}' not found`);

/** Call it once the record has its new name. */
function checkNamed(list: Named[], item: Named, noun: string): void {
  demand(item.name.trim() !== "", "name", "must not be empty");
  if (list.some((other) => other.id !== item.id && other.name === item.name)) {
    refuse("uniqueness_error", `${noun} name '${item.name}' is already used`);
  }
  checkLabels(item.labels);
}

export function checkLabels(given: Labels): void {
  const reserved = Object.keys(given).some((key) => key.startsWith("hetzner.cloud/"));
  demand(!reserved, "labels", "the prefix hetzner.cloud/ is reserved");
}

export function add<T extends Named>(project: Project, list: T[], fields: Omit<T, "id">): T {
  const item = { id: ++project.lastId, ...fields } as T;
  list.push(item);
  return item;
}

/** The provider does not lift a protection before it deletes, whatever its documentation says. */
export function remove<T extends Named & { deleteProtection?: boolean }>(list: T[], id: number | string, noun: string) {
  const item = find(list, id);
  if (item?.deleteProtection) refuse("protected", `${noun} '${item.name}' is protected against deletion`);
  if (item) list.splice(list.indexOf(item), 1);
  return item;
}

type ListName = Exclude<keyof Project, "lastId" | "rrsets">;
/** Gives a record's outputs. */
type View<T> = (item: T, project: Project, state: Props) => Props;

/** What is common to the types that are one record with a numeric id. */
export function records<List extends ListName>(list: List, noun: string, view: View<Project[List][number]>) {
  type T = Project[List][number];
  const listOf = (project: Project): T[] => project[list];
  const describe = (item: T, project: Project, state: Props = {}): Created => ({
    id: String(item.id),
    outputs: view(item, project, state),
  });
  const read = (id: string, state: Props = {}) => {
    const project = readProject();
    const item = find(listOf(project), id);
    return item && describe(item, project, state);
  };
  return {
    noun,
    /** The outputs of every record, as a lookup gives them. */
    all(): Props[] {
      const project = readProject();
      return listOf(project).map((item) => ({ ...view(item, project, {}), id: item.id }));
    },
    /** To spread into a kind. */
    reading: { read, import: read },
    create: (make: (project: Project) => Omit<T, "id">, check?: (item: T, project: Project) => void) =>
      changeProject((project) => {
        const item = add(project, listOf(project), make(project));
        checkNamed(listOf(project), item, noun);
        check?.(item, project);
        return describe(item, project);
      }),
    update: (id: string, change: (item: T, project: Project) => void, state: Props = {}) =>
      changeProject((project) => {
        const item = get(listOf(project), id, noun);
        change(item, project);
        checkNamed(listOf(project), item, noun);
        return view(item, project, state);
      }),
    delete: (id: string) => changeProject((project) => void remove(listOf(project), id, noun)),
  };
}

export const fieldsOf = <T extends Named>({ id: _id, ...fields }: T) => fields;

const word = (longest: number) => `[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,${longest - 2}}[a-zA-Z0-9])?`;
const LABEL_KEY = new RegExp(`^(${word(253)}/)?${word(63)}$`);
const LABEL_VALUE = new RegExp(`^(${word(63)})?$`);
const LABEL_RULE = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";

export const isWord = (text: string, longest: number): boolean => new RegExp(`^${word(longest)}$`).test(text);

export const isHostname = (name: string): boolean =>
  name.length <= 253 && name.split(".").every((part) => /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/i.test(part));

export const labels = z
  .record(z.string().regex(LABEL_KEY), z.string().regex(LABEL_VALUE, `a label value is ${LABEL_RULE}`), {
    error: (issue) =>
      issue.code === "invalid_key" ? `a label key is an optional prefix/ and ${LABEL_RULE}` : undefined,
  })
  .default({});

export const off = z.boolean().default(false);
export const datacenter = z.never("datacenter has been removed; use location").optional();

/** Understands `k`, `!k`, `k=v`, `k==v`, `k!=v`, `k in (a,b)` and `k notin (a,b)`, joined by commas. */
export function selector(text: string): (given: Labels) => boolean {
  const tests = text.split(/,(?![^(]*\))/).map((term) => {
    const match = /^(!)?([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\((.*)\))?$/.exec(term.trim());
    const [, absent, key = "", operator, value, setOperator, list] = match ?? [];
    const values = (value ?? list)?.split(",").map((item) => item.trim());
    demand(match && !(absent && values), "label_selector", `cannot read '${term}'`);
    const negated = Boolean(absent) || operator === "!=" || setOperator === "notin";
    return (given: Labels) => negated !== (Object.hasOwn(given, key) && (values?.includes(given[key] ?? "") ?? true));
  });
  return (given) => tests.every((test) => test(given));
}
