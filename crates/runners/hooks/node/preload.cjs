// @ts-check
// Every Node.js process of a check loads this file. It has to parse in every version, so the real work is in others.
try {
  if (process.env.GREENRAIL_RECORDS && !process.env.GREENRAIL_IN_TEST) require("./recognise.cjs");
} catch (_error) {
  // The check then goes by its exit code.
}
