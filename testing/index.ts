// `pulumi-croft/testing`: for unit tests of programs that use Croft.
export { createMocks, type CroftMocks, type MockedResource, type MockOptions } from "./mocks";
export { valueOf } from "./value";
