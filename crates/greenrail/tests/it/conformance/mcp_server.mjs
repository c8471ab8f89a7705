// A scripted MCP server over stdio, with one tool that is only ever listed.

import { createInterface } from "node:readline";

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "almanac", version: "1" },
    },
    "tools/list": { tools: [{ name: "tides", description: "Tells the tides.", inputSchema: { type: "object" } }] },
  }[method];
  const reply = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
