const project = (name) => ({
  displayName: name,
  testMatch: [`<rootDir>/test/${name}/**/*.test.ts`],
  roots: ["<rootDir>/test"],
  transform: { "\\.ts$": ["@swc/jest", { jsc: { target: "es2022" } }] },
});

module.exports = {
  projects: [project("unit"), project("engine")],
  maxWorkers: 2,
  testTimeout: 300_000,
};
