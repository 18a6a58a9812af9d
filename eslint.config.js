const js = require("@eslint/js");
const globals = require("globals");
const ts = require("typescript-eslint");

/** Imports point one way: each group may use the groups before it, and not its neighbours. */
const LAYERS = [["core"], ["guid", "secrets", "s3"], ["scans", "services"], ["config", "platform"]];

const outside = {
  regex: "^(\\.\\./)+(sandbox|cli|policy|stacks|testing)(/|$)",
  message: "The library does not know its callers.",
};
const pulumi = {
  regex: "^@pulumi/",
  allowTypeImports: true,
  message: "Schemas, resolvers and config loading run without the Pulumi SDK.",
};
const restrict = (...patterns) => ({ "@typescript-eslint/no-restricted-imports": ["error", { patterns }] });

const layerRules = LAYERS.flatMap((layer, level) =>
  layer.flatMap((name) => {
    const top = level === LAYERS.length - 1;
    const later = LAYERS.slice(level)
      .flat()
      .filter((other) => other !== name && !top);
    const patterns = [outside];
    if (later.length > 0) {
      patterns.push({ regex: `^(\\.\\./)+(${later.join("|")})(/|$)`, message: `${name} may not import that layer.` });
    }
    const pure = name === "config" ? ["**/*.ts"] : ["**/{schema,resolve}*.ts", "**/*-{schema,resolve}.ts"];
    return [
      { files: [`components/${name}/**/*.ts`, `components/${name}.ts`], rules: restrict(...patterns) },
      { files: pure.map((glob) => `components/${name}/${glob}`), rules: restrict(...patterns, pulumi) },
    ];
  }),
);

module.exports = ts.config(
  { ignores: ["dist", "**/.sandbox"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["**/*.js"], languageOptions: { sourceType: "commonjs" } },
  {
    files: ["**/*.ts"],
    extends: [ts.configs.strict],
    rules: {
      // Clients and builders load on use, and import() would make that asynchronous.
      "@typescript-eslint/no-require-imports": "off",
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true, argsIgnorePattern: "^_" }],
    },
  },
  { files: ["components/*.ts"], rules: restrict(outside) },
  ...layerRules,
  { files: ["test/**"], languageOptions: { globals: globals.jest } },
);
