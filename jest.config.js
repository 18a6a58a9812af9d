const project = (name) => ({
  displayName: name,
  testMatch: [`<rootDir>/test/${name}/**/*.test.ts`],
  roots: ["<rootDir>/test"],
  transform: { "\\.ts$": ["@swc/jest", { jsc: { target: "es2022" } }] },
});

// Jest runs these only when a test of the project is selected.
const sandbox = {
  globalSetup: "<rootDir>/test/support/global-setup.js",
  globalTeardown: "<rootDir>/test/support/global-teardown.js",
};

module.exports = {
  projects: [
    project("unit"),
    ...["lifecycle", "engine", "faults"].map((name) => ({ ...project(name), ...sandbox })),
    project("package"),
    project("system"),
    project("vm"),
  ],
  maxWorkers: 2,
  testTimeout: 300_000,
};
