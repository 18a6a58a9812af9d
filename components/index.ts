export { CroftError, ValidationError, type Location, type Problem } from "./core/errors";
export type { Transform } from "./core/transform";
