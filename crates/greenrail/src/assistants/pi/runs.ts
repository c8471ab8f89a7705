// Follows runs for pi: sends live updates, and draws the widget that lists the active workspaces.

import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Arguments, Server } from "./server.ts";
import { headline, printable, type Run } from "./text.ts";

const REFRESH_MS = 1000;
const RECENT_LINES = 6;
/** The rows of each run that is being followed. */
const widget = new Map<symbol, string[]>();

/** Calls one of the server's tools, each of which returns a run. */
export function act(ctx: ExtensionContext, tool: string, args: Arguments): Promise<Run> {
  const confirm = (question: string) => ctx.ui.confirm("greenrail", question);
  return Server.session(ctx.cwd, ctx.hasUI ? { confirm } : {}, (server) => server.call<Run>(tool, args));
}

/** Whether `wait_run` has anything to wait for. */
export function isAtWork(run: Run): boolean {
  const sleeps = run.state === "waiting" && run.waiting.every((it) => it.short);
  return (sleeps || ["planning", "running"].includes(run.state)) && !run.waiting.some((it) => it.kind === "decision");
}

/** Returns the run when it ends or needs a person, or as it last was when `signal` fires. The run goes on regardless. */
export async function follow(
  ctx: ExtensionContext,
  first: Run,
  signal: AbortSignal,
  onUpdate: (text: string) => void,
): Promise<Run> {
  const { ui, cwd } = ctx;
  const key = Symbol(first.id);
  const args = { run_id: first.id };
  let run = first;
  let lines: string[] = [];
  let shown = "";
  const draw = () => {
    const rows = [...new Set([...widget.values()].flat())];
    ui.setWidget("greenrail", rows.length ? rows.map(printable) : undefined);
  };
  const show = () => {
    const text = [headline(run), ...run.active_workspaces, ...lines].join("\n");
    if (text === shown || signal.aborted) return;
    shown = text;
    widget.set(key, run.active_workspaces);
    draw();
    onUpdate(text);
  };
  const progress = (line: string) => {
    lines = [...lines, line].slice(-RECENT_LINES);
    show();
  };
  const watch = async (server: Server) => {
    while (isAtWork(run) && !signal.aborted) {
      const waited = server.call<Run>("wait_run", args);
      // Its failure is raised below, unless nobody is listening any more.
      const isOver = waited.then(Boolean, Boolean);
      // Progress comes as it happens, but the rows have to be asked for.
      while (!(await Promise.race([isOver, sleep(REFRESH_MS, false, { ref: false })]))) {
        if (signal.aborted) return run;
        run = await server.call<Run>("get_run", args);
        show();
      }
      run = await waited;
    }
    return run;
  };
  if (!isAtWork(run)) return run;
  show();
  return Server.session(cwd, { progress }, watch).finally(() => {
    widget.delete(key);
    draw();
  });
}
