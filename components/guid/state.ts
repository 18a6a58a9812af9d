// What the policy pack reads of GUIDs.
export { isGuid } from "./derive";
