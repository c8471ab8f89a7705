// @ts-check
// Lets a Rust test drive the official MCP client: one line of JSON in for each call, and one out.
// Arguments: a protocol version, "asks" if the client can ask a person, and an address or the path of greenrail.

import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [version, asks, server] = process.argv.slice(2);
// Only so that a test that would hang fails.
const timeout = 240_000;

/** @type {{ progress: unknown[], questions: string[] }} */
let seen = { progress: [], questions: [] };
/** @type {import("@modelcontextprotocol/client").ElicitResult} What the scripted person answers. */
let person = { action: "cancel" };

const client = new Client(
  { name: "greenrail-test", version: "1.0.0" },
  {
    capabilities: asks === "asks" ? { elicitation: { form: {} } } : {},
    versionNegotiation: { mode: version >= "2026" ? { pin: version } : "legacy" },
  },
);
if (asks === "asks") {
  client.setRequestHandler("elicitation/create", async (request) => {
    seen.questions.push(request.params.message);
    return person;
  });
}

function transport() {
  if (!server.startsWith("http://")) {
    const env = /** @type {Record<string, string>} */ (process.env);
    return new StdioClientTransport({ command: server, args: ["mcp"], env });
  }
  const printed = new URL(server);
  const headers = { Authorization: `Bearer ${printed.searchParams.get("token")}` };
  return new StreamableHTTPClientTransport(new URL("/mcp", printed), { requestInit: { headers } });
}

/** @type {Record<string, (params: any) => Promise<unknown>>} */
const methods = {
  tools: () => client.listTools(),
  resources: () => client.listResources(),
  templates: () => client.listResourceTemplates(),
  read: (params) => client.readResource(params),
  call: (params) => client.callTool(params, { timeout, onprogress: (step) => seen.progress.push(step) }),
};

await client.connect(transport(), { timeout });
// From here on the client checks each result against its tool's output schema.
await client.listTools();
console.log(client.getNegotiatedProtocolVersion());
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  person = request.person;
  const outcome = await methods[request.method](request.params).then(
    (result) => ({ result }),
    (error) => ({ error: String(error) }),
  );
  console.log(JSON.stringify({ ...outcome, ...seen }));
  seen = { progress: [], questions: [] };
}
await client.close();
