// What `tsc` does, but the declarations keep every key's JSDoc. Where `tsc` writes out an inferred type, such as a zod
// schema's, it drops the comments of the keys that come from another file, and editors then show none.
const path = require("node:path");
const ts = require("typescript");

/** A type, and all that it is built from short of its properties. */
function partsOf(type, checker) {
  const parts = new Set([type]);
  for (const part of parts) {
    const isReference = part.flags & ts.TypeFlags.Object && part.objectFlags & ts.ObjectFlags.Reference;
    const inner = [
      part.isUnionOrIntersection() ? part.types : [],
      part.aliasTypeArguments ?? [],
      isReference ? checker.getTypeArguments(part) : [],
    ];
    for (const one of inner.flat()) parts.add(one);
  }
  return [...parts];
}

/** Comments the keys in `node`, which is how the compiler wrote `type`, or a part of it. */
function comment(node, type, checker) {
  if (!ts.isTypeLiteralNode(node)) return void ts.forEachChild(node, (child) => comment(child, type, checker));
  const members = node.members.filter(ts.isPropertySignature);
  const source = partsOf(type, checker).find(
    (part) =>
      part.getProperties().length === members.length && members.every(({ name }) => part.getProperty(name.text)),
  );
  for (const member of source ? members : []) {
    const property = source.getProperty(member.name.text);
    const jsDoc = property.declarations?.[0]?.jsDoc?.at(-1);
    if (jsDoc && ts.getCommentRange(member).pos < 0) {
      const text = jsDoc.getText().slice(2, -2).replace(/\n\s+/g, "\n ");
      ts.addSyntheticLeadingComment(member, ts.SyntaxKind.MultiLineCommentTrivia, text, true);
    }
    comment(member.type, checker.getTypeOfSymbol(property), checker);
  }
}

const keepComments = (checker) => () => (file) => {
  for (const statement of file.statements) {
    for (const node of ts.isVariableStatement(statement) ? statement.declarationList.declarations : [statement]) {
      const original = ts.getParseTreeNode(node);
      if (!original || original.type || !node.type) continue;
      const type = ts.isFunctionDeclaration(original)
        ? checker.getSignatureFromDeclaration(original).getReturnType()
        : checker.getTypeAtLocation(original);
      comment(node.type, type, checker);
    }
  }
  return file;
};

/** Checks and compiles the project in `root`. Prints its errors, and returns whether there were none. */
module.exports = function compile(root) {
  const { config } = ts.readConfigFile(path.join(root, "tsconfig.json"), ts.sys.readFile);
  const { fileNames, options, errors } = ts.parseJsonConfigFileContent(config, ts.sys, root);
  const program = ts.createProgram(fileNames, options);
  const diagnostics = [
    ...errors,
    ...program.getOptionsDiagnostics(),
    ...program.getSyntacticDiagnostics(),
    ...program.getGlobalDiagnostics(),
    ...program.getSemanticDiagnostics(),
  ];
  const afterDeclarations = [keepComments(program.getTypeChecker())];
  diagnostics.push(...program.emit(undefined, undefined, undefined, false, { afterDeclarations }).diagnostics);
  const host = { getCanonicalFileName: String, getCurrentDirectory: () => root, getNewLine: () => "\n" };
  process.stderr.write(ts.formatDiagnostics(diagnostics, host));
  return diagnostics.length === 0;
};
