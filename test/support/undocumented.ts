// Finds the arguments and components for which an editor would show no description or no example.
import path from "node:path";
import ts from "typescript";

/** Other packages' types are large, and are not ours to describe. Of Pulumi's, arguments need only `Input`. */
const NEEDED = /^(\.|zod|@pulumi\/pulumi$)/;

function programOf(entry: string): ts.Program {
  const options = {
    strict: true,
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.Node16,
    lib: ["lib.es2023.d.ts"],
    types: [],
  };
  const host = ts.createCompilerHost(options);
  const cache = ts.createModuleResolutionCache(path.dirname(entry), String, options);
  host.resolveModuleNameLiterals = (names, file) =>
    names.map(({ text }) =>
      NEEDED.test(text) && !file.includes("/@pulumi/")
        ? ts.resolveModuleName(text.replace(/^@pulumi.*/, "$&/output"), file, options, host, cache)
        : { resolvedModule: undefined },
    );
  return ts.createProgram([entry], options, host);
}

/**
 * Walks every `*Args` and `*Options` type that `entry` exports, which is index.ts or index.d.ts. Returns the path of
 * each property, at any depth, the paths without JSDoc, and the paths with an `@example`. Also returns the exported
 * classes, other than errors, that have no `@example`.
 */
export function readArguments(entry: string) {
  const program = programOf(entry);
  const checker = program.getTypeChecker();
  const found = { all: [] as string[], undocumented: [] as string[], withExample: [] as string[] };
  const hasExample = (symbol: ts.Symbol) => symbol.getJsDocTags(checker).some(({ name }) => name === "example");
  const seen = new Set<ts.Type>();
  const isOurs = ({ declarations = [] }: ts.Symbol) =>
    declarations.some((node) => node.getSourceFile().fileName.startsWith(path.dirname(entry)));

  function walk(type: ts.Type, at: string): void {
    if (seen.has(type)) return;
    seen.add(type);
    if (type.isUnion()) return type.types.forEach((member) => walk(member, at));
    // A component or a schema that is passed in is no argument list.
    if (!(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)) || type.isClass()) return;
    for (const { type: item } of checker.getIndexInfosOfType(type)) walk(item, `${at}[]`);
    for (const property of type.getProperties().filter(isOurs)) {
      const here = `${at}.${property.name}`;
      found.all.push(here);
      if (property.getDocumentationComment(checker).length === 0) found.undocumented.push(here);
      if (hasExample(property)) found.withExample.push(here);
      walk(checker.getTypeOfSymbol(property), here);
    }
  }

  const index = checker.getSymbolAtLocation(program.getSourceFile(entry) as ts.SourceFile) as ts.Symbol;
  for (const exported of checker.getExportsOfModule(index).filter(({ name }) => /(Args|Options)$/.test(name))) {
    walk(checker.getDeclaredTypeOfSymbol(checker.getAliasedSymbol(exported)), exported.name);
  }
  const classesWithoutExample = checker
    .getExportsOfModule(index)
    .map((exported) => checker.getAliasedSymbol(exported))
    .filter((symbol) => symbol.flags & ts.SymbolFlags.Class && !symbol.name.endsWith("Error") && !hasExample(symbol))
    .map(({ name }) => name);
  return { ...found, classesWithoutExample };
}
