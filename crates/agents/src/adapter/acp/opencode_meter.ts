// An OpenCode plugin that writes down what the Agent Client Protocol leaves out: each response's usage, and the
// provider's errors, which OpenCode would otherwise retry in silence.

import { appendFileSync, readFileSync } from "node:fs";

type BusEvent = { type: string; properties?: { part?: { type: string }; status?: { type: string } } };

// OpenCode renews a token only once it has expired, so a request may have to wait for greenrail's next copy.
async function awaitRenewal(provider: string) {
  const isExpiring = () => {
    try {
      const signIns = JSON.parse(readFileSync(`${process.env.XDG_DATA_HOME}/opencode/auth.json`, "utf8"));
      return signIns[provider]?.realExpires < Date.now() + 5_000;
    } catch {
      return false;
    }
  };
  const deadline = Date.now() + 60_000;
  while (isExpiring() && Date.now() < deadline) await new Promise((resolve) => setTimeout(resolve, 200));
}

export const GreenrailMeter = async () => ({
  event: async ({ event }: { event: BusEvent }) => {
    const { part, status } = event.properties ?? {};
    const news = part?.type === "step-finish" ? part : status?.type === "retry" ? status : undefined;
    if (news) appendFileSync(process.env.GREENRAIL_METER_FILE ?? "", `${JSON.stringify(news)}\n`);
  },
  "chat.params": (request: { model: { providerID: string } }) => awaitRenewal(request.model.providerID),
  "shell.env": async (_call: unknown, shell: { env: Record<string, string> }) => {
    for (const name of process.env.GREENRAIL_HIDDEN?.split(" ") ?? []) {
      if (process.env[name]) shell.env[name] = "";
    }
    shell.env.XDG_DATA_HOME = process.env.GREENRAIL_DATA_HOME ?? "";
  },
});
