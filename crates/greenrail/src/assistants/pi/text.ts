// Describes a run as text, for both the user and the model.

import type { Arguments } from "./server.ts";

export interface Wait {
  id: string;
  kind: string;
  question: string;
  options: string[];
  /** Whether the run sleeps through it by itself. */
  short: boolean;
}

interface Task {
  id: string;
  state: string;
  output: string | null;
  summary: string | null;
  failure: { message: string } | null;
}

/** The part of the server's reply that is read here. */
export interface Run {
  id: string;
  goal: string;
  state: string;
  checked: boolean;
  branch: string;
  cost_usd: number;
  unpriced_calls: number;
  failure: { message: string } | null;
  tasks: Task[];
  tasks_left_out: number;
  active_workspaces: string[];
  waiting: Wait[];
  warnings: string[];
  plan: Arguments | null;
  next: string[];
  next_calls: { tool: string; arguments: Arguments }[];
  resources: { report: string };
}

/** Spells out control characters, because pi would pass them on to the terminal. */
export function printable(text: string): string {
  const steering = /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu;
  return text.replaceAll("\r\n", "\n").replace(steering, (it) => `\\u{${it.charCodeAt(0).toString(16)}}`);
}

/** Sets off what an agent or a check wrote, so that it cannot pass for a line of ours. */
function quoted(text: string | null | undefined): string[] {
  return text
    ? text
        .trimEnd()
        .split("\n")
        .map((line) => `  | ${line}`)
    : [];
}

export function describeWait(wait: Wait): string[] {
  const options = wait.options.map((option) => `- ${option}`);
  return [`Waits for ${wait.kind} ${wait.id}:`, ...quoted([wait.question, ...options].join("\n"))];
}

export function headline(run: Run): string {
  const unpriced = run.unpriced_calls ? ` and ${run.unpriced_calls} unpriced call(s)` : "";
  return `${run.id}: ${run.state}${run.checked ? "" : " (unchecked)"}, $${run.cost_usd.toFixed(2)}${unpriced}`;
}

/** The server's next calls, for the tools that pi has. */
function nextCalls(run: Run): string[] {
  return run.next_calls.flatMap(({ tool, arguments: args }) => {
    if (tool.startsWith("orchestrate_")) return `${tool} ${JSON.stringify(args)}`;
    const action = { wait_run: "wait", answer_decision: "answer" }[tool];
    return action ? `ludi_orchestrate ${JSON.stringify({ action, runId: run.id, decisionId: args.decision_id })}` : [];
  });
}

export function describe(run: Run): string {
  const task = (it: Task) => [`${it.id}: ${it.state}`, ...quoted(it.failure?.message ?? it.output ?? it.summary)];
  return [
    headline(run),
    ...quoted(run.failure?.message),
    ...run.active_workspaces,
    ...run.tasks.flatMap(task),
    ...(run.tasks_left_out ? [`and ${run.tasks_left_out} more tasks`] : []),
    ...run.waiting.flatMap(describeWait),
    ...quoted(run.plan && JSON.stringify(run.plan)),
    ...run.warnings.map((warning) => `Warning: ${warning}`),
    ...nextCalls(run).map((call) => `Next, as a tool: ${call}`),
    ...run.next.map((line) => `Next, in a shell: ${line}`),
  ].join("\n");
}
