// A pi extension for two things that pi leaves out: its retries ignore a provider's `Retry-After`, and a command that
// hangs has no timeout.

import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** `Retry-After` holds seconds or a date. NaN if there is no such header. */
function retryAfterMs(headers: Record<string, string>): number {
  const after = headers["retry-after"] ?? "";
  const seconds = Number.parseFloat(after);
  return Number(
    headers["retry-after-ms"] ?? (/^[\d.]+$/.test(after) ? seconds * 1000 : Date.parse(after) - Date.now()),
  );
}

export default function (pi: ExtensionAPI) {
  let notBefore = 0;
  pi.on("after_provider_response", (event) => {
    const ms = retryAfterMs(event.headers);
    if (event.status < 400 || !(ms > 0)) return;
    notBefore = Date.now() + ms;
    // This is how greenrail hears of it. It ends the call if the wait is too long.
    pi.appendEntry("greenrail-retry-after", { ms });
  });
  pi.on("before_provider_request", async () => {
    if (notBefore > Date.now()) await sleep(notBefore - Date.now());
  });
  pi.on("tool_call", (event) => {
    if (event.toolName === "bash") event.input.timeout ??= Number(process.env.GREENRAIL_COMMAND_SECONDS);
  });
}
