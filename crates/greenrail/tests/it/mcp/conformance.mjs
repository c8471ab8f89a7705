// @ts-check
// Runs the official conformance suite's command line, also on Node.js 20. The suite imports `fs.globSync`, which came
// with 22, for a command that is not used here.

import { register } from "node:module";

/** @param {string} code */
const inline = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
const fs = inline('export * from "node:fs"; export { default } from "node:fs"; export const globSync = undefined;');
register(
  inline(`export const resolve = (name, context, next) => next(name === "fs" ? ${JSON.stringify(fs)} : name, context)`),
);
const suite = "@modelcontextprotocol/conformance/dist/index.js";
await import(suite);
