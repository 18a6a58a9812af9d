import { SecretText } from "../core/schema/deferred";
import { isPlainObject } from "../core/values";
import { DEFAULT_DATA_SIZE } from "../hosts/placement";
import { machineShape } from "../hosts/schema";
import type { ServiceConfig } from "../services/contract";
import { registry } from "../services/registry";
import { type Field, fieldOf, itemField, mapForm, valueField } from "./fields";
import type { LoadedConfig } from "./load";
import { platformSchema } from "./schema";

function mask(value: unknown, field: Field): unknown {
  if (value instanceof SecretText) {
    // The text around a reference, in a secret's place, may be secret too.
    return field.marks.secret && value.parts.length > 1 ? "[secret]" : value.toJSON();
  }
  if (field.marks.secret) return "[secret]";
  if (field.marks.path) return "[path]";
  if (Array.isArray(value)) return value.map((item) => mask(item, itemField(field)));
  if (!isPlainObject(value)) return value;
  // A Kubernetes object has no schema to mark its secrets.
  if (value.kind === "Secret")
    return {
      ...value,
      ...("data" in value && { data: "[secret]" }),
      ...("stringData" in value && { stringData: "[secret]" }),
    };
  const form = mapForm(field, Object.keys(value), typeof value.type === "string" ? value.type : undefined);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mask(item, valueField(form, key))]));
}

/** A schema leaves these unset, so that a service on a shared server can be refused for giving them. */
const defaulted = (entry: object): object => ({ ...entry, dataSize: DEFAULT_DATA_SIZE, generation: 1, ...entry });

/** A config as plain data that is safe to print, and the same wherever its files lie: no secret values, no paths. */
export function printable({ plugins, warnings, ...config }: LoadedConfig): unknown {
  const types = registry(plugins);
  const hasMachines = ({ type, server }: ServiceConfig): boolean =>
    server === undefined && types.services.get(type)?.schema.shape.dataSize === machineShape.dataSize;
  const servers = config.servers.map((server) => defaulted(server));
  const services = config.services.map((service) => (hasMachines(service) ? defaulted(service) : service));
  return mask({ ...config, servers, services }, fieldOf(platformSchema(types)));
}
