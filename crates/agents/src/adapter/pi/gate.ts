// A pi extension that puts each shell command to greenrail's gate. Anything but exit code 0 blocks the command.

import { spawnSync } from "node:child_process";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  const [program, ...args]: string[] = JSON.parse(process.env.GREENRAIL_GATE ?? "");
  pi.on("tool_call", (event) => {
    if (event.toolName !== "bash") return undefined;
    const input = JSON.stringify({ tool_name: "Bash", tool_input: event.input, cwd: process.cwd() });
    const gate = spawnSync(program, args, { input, encoding: "utf8" });
    if (gate.status === 0) return undefined;
    return { block: true, reason: gate.stderr || "The shell gate did not allow this command." };
  });
}
