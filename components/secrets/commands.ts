// What commands do with secrets, apart from reading a state.
export { secretReferences } from "./check";
