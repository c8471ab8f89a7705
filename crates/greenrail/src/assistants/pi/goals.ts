// Implements the `ludi_orchestrate` tool and the `/orchestrate` command, which start and manage runs from a goal.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Static, Type } from "typebox";
import { act } from "./runs.ts";
import { command, Server } from "./server.ts";
import { describe, describeWait, headline, type Run, type Wait } from "./text.ts";

const LISTED_RUNS = 20;
/** The words that follow each action in `/orchestrate`. The last takes the rest of the line if it is free text. */
const ACTIONS = {
  start: ["request"],
  list: [],
  decisions: [],
  status: ["runId"],
  result: ["runId"],
  wait: ["runId"],
  resume: ["runId"],
  answer: ["runId", "decisionId", "answer"],
} as const;
type Action = keyof typeof ACTIONS;

export const USAGE =
  "Use /orchestrate GOAL, or one of: start GOAL, list, decisions, status RUN, result RUN, wait RUN, resume RUN, " +
  "answer RUN DECISION TEXT";

export const PARAMETERS = Type.Object(
  {
    // Some providers refuse a union of literals.
    action: Type.Unsafe<Action>({ type: "string", enum: Object.keys(ACTIONS) }),
    request: Type.Optional(Type.String({ description: "For start: the goal, with all that the agents need to know." })),
    runId: Type.Optional(Type.String({ description: "For every action but start, list and decisions." })),
    decisionId: Type.Optional(Type.String({ description: "For answer: the question's id, such as d1." })),
    answer: Type.Optional(Type.String({ description: "For answer: the person's choice or words, never your own." })),
  },
  { additionalProperties: false },
);
type Request = Static<typeof PARAMETERS>;

/** Takes `count` words from the start of a line, and leaves the rest as it was typed. */
export function splitWords(line: string, count: number): string[] {
  const [, word = "", rest = ""] = /^\s*(\S*)\s*(.*)$/s.exec(line) ?? [];
  return count === 0 ? [line.trim()] : [word, ...splitWords(rest, count - 1)];
}

/** A line that begins with an action's name is never taken for a goal, which would cost money. */
export function parse(line: string): Request {
  const [first, rest] = splitWords(line, 1);
  const action = first.toLowerCase() as Action;
  if (first && !Object.hasOwn(ACTIONS, action)) return { action: "start", request: line.trim() };
  const names: readonly string[] = ACTIONS[action] ?? [];
  const endsInText = action === "start" || action === "answer";
  const words = splitWords(rest, names.length - Number(endsInText));
  if (!first || words.filter(Boolean).length !== names.length) throw new Error(USAGE);
  return { action, ...Object.fromEntries(names.map((name, at) => [name, words[at]])) };
}

/** Carries out a request. Returns a run to follow, or the text of the complete answer. */
export async function perform(ctx: ExtensionContext, request: Request): Promise<Run | string> {
  const { action, runId: id } = request;
  const missing = ACTIONS[action].filter((name) => !request[name]);
  if (missing.length) throw new Error(`${action} needs ${missing.join(" and ")}; give that, and call again`);
  switch (action) {
    case "start": {
      const run = await command<Run>(ctx.cwd, ["run", "--detach", "--", request.request ?? ""]);
      return act(ctx, "orchestrate_status", { id: run.id });
    }
    case "list": {
      const runs = await command<Run[]>(ctx.cwd, ["list"]);
      const older = runs.length > LISTED_RUNS ? ["greenrail list shows the older ones."] : [];
      return [...runs.slice(0, LISTED_RUNS).map(headline), ...older].join("\n") || "This repository has no run yet.";
    }
    case "decisions": {
      const open = await command<(Wait & { run: string })[]>(ctx.cwd, ["decisions"]);
      return open.flatMap((wait) => [`${wait.run}:`, ...describeWait(wait)]).join("\n") || "No question is open.";
    }
    case "status":
      return describe(await act(ctx, "orchestrate_status", { id }));
    case "result":
      return Server.session(ctx.cwd, {}, async (server) => {
        const uri = (await server.call<Run>("orchestrate_status", { id })).resources.report;
        const { contents } = await server.request<{ contents: { text: string }[] }>("resources/read", { uri });
        return contents.map((page) => page.text).join("\n");
      });
    case "wait":
      return act(ctx, "orchestrate_status", { id });
    case "resume":
      return act(ctx, "orchestrate_resume", { id });
    case "answer":
      return act(ctx, "answer_decision", { run_id: id, decision_id: request.decisionId, answer: request.answer });
  }
}
