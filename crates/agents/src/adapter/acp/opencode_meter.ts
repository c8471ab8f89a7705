// An OpenCode plugin that writes down what the Agent Client Protocol leaves out: each response's usage, and the
// provider's errors, which OpenCode would otherwise retry in silence.

import { appendFileSync } from "node:fs";

type BusEvent = { type: string; properties?: { part?: { type: string }; status?: { type: string } } };

export const GreenrailMeter = async () => ({
  event: async ({ event }: { event: BusEvent }) => {
    const { part, status } = event.properties ?? {};
    const news = part?.type === "step-finish" ? part : status?.type === "retry" ? status : undefined;
    if (news) appendFileSync(process.env.GREENRAIL_METER_FILE ?? "", `${JSON.stringify(news)}\n`);
  },
  "shell.env": async (_call: unknown, shell: { env: Record<string, string> }) => {
    for (const name of process.env.GREENRAIL_HIDDEN?.split(" ") ?? []) {
      if (process.env[name]) shell.env[name] = "";
    }
  },
});
