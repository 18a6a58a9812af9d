const js = require("@eslint/js");
const globals = require("globals");
const ts = require("typescript-eslint");
const noImportCircles = require("./scripts/no-import-circles");

/** What each part of the library may import, beside `core`. */
const USES = {
  core: [],
  guid: [],
  secrets: [],
  s3: [],
  hosts: ["guid", "secrets", "s3"],
  services: ["guid", "secrets", "s3", "hosts"],
  scans: ["guid", "secrets", "s3"],
  config: ["guid", "secrets", "s3", "hosts", "services", "scans"],
};

/** The only files that may import Pulumi's SDK. All others import its types at most. */
const WITH_SDK = [
  "components/{platform,speed}.ts",
  "components/core/{withheld,kubernetes/{in-place,objects}}.ts",
  "components/core/pulumi/{arguments,component,dynamic,inventory,mocked,outputs,scope}.ts",
  "components/guid/guid.ts",
  "components/secrets/{data,declare,generated-secret,record/{candidates,live,mocked-values,resource}}.ts",
  "components/s3/{access,bucket,component,connection,kubernetes/{claim,publish,stackable}}.ts",
  "components/hosts/{group,host,keyring,servers,base/{extras,watch/alerts},release/content,ssh/keys}.ts",
  "components/hosts/hetzner/{addresses,dns,finders,machine,orphans,server,server-types,survey,volumes}.ts",
  "components/services/{fleet,*/service,backup/{declare,keys},databases/{external,secret},links/targets}.ts",
  "components/services/docker/{command,reach,variables}.ts",
  "components/scans/{catalog,component,definitions,scan,native/objects}.ts",
  "cli/**/*-program.ts",
  "policy/{index,values}.ts",
];

const sdk = {
  regex: "^@pulumi/",
  allowTypeImports: true,
  message: "Rules, schemas, providers and commands run without the Pulumi SDK. See WITH_SDK in eslint.config.js.",
};
const ban = (names, message) => ({ regex: `^(\\.\\./)+(${names.join("|")})(/|$)`, message });
const callers = ban(["sandbox", "cli", "policy", "stacks", "testing"], "The library does not know its callers.");
const only = (allowed) => ({
  regex: `^(\\.\\./)+components/(?!core/|(${allowed})$)`,
  message: `Of the library, import only core/ and ${allowed} here.`,
});

/** The imports that these files may not have, with the SDK among them unless `WITH_SDK` lists the file. */
function restrict(files, ...patterns) {
  const rules = (...all) => ({ "@typescript-eslint/no-restricted-imports": ["error", { patterns: all }] });
  return [
    { files: [files], rules: rules(...patterns, sdk) },
    { files: WITH_SDK.map((allowed) => [files, allowed]), rules: rules(...patterns) },
  ];
}

const layers = Object.entries(USES).flatMap(([name, uses]) => {
  const others = [...Object.keys(USES), "platform", "providers"].filter((it) => ![name, "core", ...uses].includes(it));
  return restrict(`components/${name}/**/*.ts`, callers, ban(others, `${name} may not import that layer.`));
});

module.exports = ts.config(
  { ignores: ["dist", "**/.sandbox"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["**/*.js"], languageOptions: { sourceType: "commonjs" } },
  {
    files: ["**/*.ts"],
    extends: [ts.configs.strict],
    plugins: { croft: { rules: { "no-import-circles": noImportCircles } } },
    rules: {
      "croft/no-import-circles": "error",
      // Clients and builders load on use, and import() would make that asynchronous.
      "@typescript-eslint/no-require-imports": "off",
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true, argsIgnorePattern: "^_" }],
    },
  },
  ...restrict("components/*.ts", callers),
  ...layers,
  ...restrict("policy/**/*.ts", only("\\w+/state")),
  ...restrict("cli/**/*.ts", only("\\w+/(state|commands)|config/(load|print)")),
  // These run inside a preview, and look things up at Hetzner.
  ...restrict("cli/**/*-program.ts", only("hosts/hetzner/[\\w-]+")),
  { files: ["test/**"], languageOptions: { globals: globals.jest } },
);
