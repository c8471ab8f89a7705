// Answers one request of editors.rs, from the file that is named.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import Ajv from "ajv/dist/2020.js";
import vscode from "vscode-json-languageservice";

const { schemas, validate, complete } = JSON.parse(readFileSync(process.argv[2], "utf8"));

/** Ajv's objections, by the name of each invalid file. */
function objections() {
  const ajv = new Ajv({ schemas, allowUnionTypes: true, validateFormats: false });
  return Object.fromEntries(
    validate.flatMap(([name, schema, value]) => (ajv.validate(schema, value) ? [] : [[name, ajv.errorsText()]])),
  );
}

/** What VS Code offers at the `|`, with its help. */
async function offers(text) {
  const service = vscode.getLanguageService({
    schemaRequestService: async (url) => readFileSync(new URL(url), "utf8"),
    workspaceContext: { resolveRelativePath: (path, base) => new URL(path, base).href },
  });
  const document = vscode.TextDocument.create(pathToFileURL("plan.json").href, "json", 1, text.replace("|", ""));
  const at = document.positionAt(text.indexOf("|"));
  const { items } = await service.doComplete(document, at, service.parseJSONDocument(document));
  return Object.fromEntries(items.map((item) => [item.label, item.documentation ?? ""]));
}

console.log(JSON.stringify(validate ? objections() : await Promise.all(complete.map(offers))));
