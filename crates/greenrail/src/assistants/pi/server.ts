// Talks to greenrail: through its MCP server, and through its command line where the server has no tool.

import { execFile, spawn } from "node:child_process";
import { createInterface } from "node:readline";

const PROGRAM = "PATH OF GREENRAIL";

export type Arguments = Record<string, unknown>;

interface Message {
  id?: number;
  method?: string;
  params?: { message?: string };
  result?: unknown;
  error?: { message: string };
}

interface ToolResult {
  isError?: boolean;
  content: { text: string }[];
  structuredContent: unknown;
}

export interface Listeners {
  progress?(line: string): void;
  /** Asks the user to confirm. Without this, anything that needs their confirmation is refused. */
  confirm?(question: string): Promise<boolean>;
}

function unreachable(cause: string): Error {
  return new Error(`${PROGRAM} did not answer (${cause}). If it has moved, run greenrail install again.`);
}

/** One `greenrail mcp` process. Runs go on in other processes, so closing it stops nothing. */
export class Server {
  private readonly child;
  private readonly pending = new Map<number, (reply: Message) => void>();
  private readonly gone: Promise<never>;
  private lastId = 0;

  private constructor(cwd: string, listeners: Listeners) {
    this.child = spawn(PROGRAM, ["mcp"], { cwd });
    let said = "";
    this.child.stderr.on("data", (chunk) => {
      said += chunk;
    });
    this.gone = new Promise((_, reject) => {
      this.child.on("error", (cause) => reject(unreachable(cause.message)));
      this.child.on("close", (code, signal) => reject(unreachable(said.trim() || `it ended with ${code ?? signal}`)));
    });
    // Each request reports these through `gone`.
    this.gone.catch(() => {});
    this.child.stdin.on("error", () => {});
    createInterface({ input: this.child.stdout }).on("line", (line) => {
      this.receive(line, listeners).catch(() => this.child.kill());
    });
  }

  static async session<T>(cwd: string, listeners: Listeners, work: (server: Server) => Promise<T>): Promise<T> {
    const server = new Server(cwd, listeners);
    try {
      await server.request("initialize", {
        protocolVersion: "2025-06-18",
        capabilities: listeners.confirm ? { elicitation: {} } : {},
        clientInfo: { name: "greenrail-pi", version: "1" },
      });
      server.send({ method: "notifications/initialized" });
      return await work(server);
    } finally {
      server.child.kill();
    }
  }

  async request<T>(method: string, params: Arguments): Promise<T> {
    const id = ++this.lastId;
    const replied = new Promise<Message>((resolve) => this.pending.set(id, resolve));
    this.send({ id, method, params: { ...params, _meta: { progressToken: id } } });
    const reply = await Promise.race([replied, this.gone]).finally(() => this.pending.delete(id));
    if (reply.error) throw new Error(reply.error.message);
    return reply.result as T;
  }

  async call<T>(name: string, args: Arguments): Promise<T> {
    const result = await this.request<ToolResult>("tools/call", { name, arguments: args });
    if (result.isError) throw new Error(result.content.map((part) => part.text).join("\n"));
    return result.structuredContent as T;
  }

  private send(message: Arguments): void {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  private async receive(line: string, listeners: Listeners): Promise<void> {
    const message: Message = JSON.parse(line);
    const text = message.params?.message ?? "";
    if (message.method === "notifications/progress") {
      listeners.progress?.(text);
    } else if (message.method === "elicitation/create") {
      const result = (await listeners.confirm?.(text))
        ? { action: "accept", content: { confirm: true } }
        : { action: "decline" };
      this.send({ id: message.id, result });
    } else if (message.method === undefined && message.id !== undefined) {
      this.pending.get(message.id)?.(message);
    }
  }
}

/** Runs a command with `--json`. */
export function command<T>(cwd: string, args: string[]): Promise<T> {
  return new Promise((resolve, reject) => {
    execFile(PROGRAM, ["--json", ...args], { cwd, maxBuffer: Number.POSITIVE_INFINITY }, (failure, stdout) => {
      try {
        const value = JSON.parse(stdout);
        if (value.error) reject(new Error(value.error.message));
        else resolve(value);
      } catch (cause) {
        reject(unreachable(failure?.message ?? String(cause)));
      }
    });
  });
}
