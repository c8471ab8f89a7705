//! The dashboard's "Logs" tab: the list of a run's jobs, and the lines of one job's log.

use super::{RunPage, Tab, paged};
use crate::pages::drawing::{Links, Span};
use greenrail_agents::event::AgentEvent;
use greenrail_engine::LogEntry;
use greenrail_messages::Describe;
use greenrail_types::{text, time::Millis};
use maud::{Markup, html};

const ENTRY_CHARS: usize = 40_000;

impl RunPage<'_> {
    /// The jobs that the address asks for, newest first.
    fn jobs(&self) -> Vec<Span<'_>> {
        let is_asked = |span: &Span| self.address.task.as_ref().is_none_or(|task| span.tasks.contains(task));
        self.spans().into_iter().rev().filter(is_asked).collect()
    }

    /// The job to show when the user has chosen none: a running agent if there is one, and otherwise the newest job.
    pub(crate) fn likely_job(&self) -> Option<u32> {
        let jobs = self.jobs();
        jobs.iter().find(|span| span.is_open && !span.is_check()).or(jobs.first()).map(|span| span.job)
    }

    pub(super) fn logs(&self) -> Markup {
        let jobs = self.jobs();
        let address = self.address;
        let (shown, pager) = paged(&jobs, address.page, |page| address.on_page(page));
        html! {
            @if let Some(task) = &address.task {
                p id="only-task" { "Only the logs of " strong { (task) } ". " a href=(address.at(Tab::Logs, None).href()) { "Show all" } }
            }
            @if let Some(job) = address.job {
                div.logs id="logs" {
                    div.sidebar id="jobs" { (self.job_list(shown.iter())) (pager) }
                    div id={ "log-" (job) } data-pane="log" data-source={ "/runs/" (address.run) "/jobs/" (job) "/log" } {}
                }
            } @else {
                p.faint { "Nothing has been logged yet." }
            }
        }
    }

    pub(super) fn job_list<'a, 'b: 'a>(&self, jobs: impl Iterator<Item = &'a Span<'b>>) -> Markup {
        html! {
            nav.jobs aria-label="Calls and checks" {
                @for span in jobs {
                    @let state = if span.has_failed { "failed" } else if span.is_open { "running" } else { "done" };
                    a id={ "job-" (span.job) } class=(state) href=[self.address.to_job(span.job)]
                        aria-current=[(self.address.job == Some(span.job)).then_some("true")] {
                        strong { @if span.tasks.is_empty() { (span.track) } @else { (text::list(span.tasks)) } }
                        " " (span.name)
                        div.faint { (span.outcome) ", " (Millis(span.took_ms()).to_string()) }
                    }
                }
            }
        }
    }
}

pub(crate) fn log_lines(entries: &[LogEntry]) -> Markup {
    let mut lines: Vec<_> = entries.iter().flat_map(|entry| [command_output(entry), line(entry)]).flatten().collect();
    // An agent's answer often repeats its last message.
    lines.dedup_by(|line, before| line.0 == "said" && line == before);
    html! { @for (class, text) in lines { div class=(class) { (text::head(&text, ENTRY_CHARS)) } } }
}

fn command_output(entry: &LogEntry) -> Option<(&'static str, String)> {
    match entry {
        LogEntry::Agent(AgentEvent::CommandEnd(end)) if !end.output.is_empty() => Some(("faint", end.output.clone())),
        _ => None,
    }
}

/// The CSS class and the text for a log entry, or `None` if the entry is not shown.
fn line(entry: &LogEntry) -> Option<(&'static str, String)> {
    Some(match entry {
        LogEntry::Output { text } => ("plain", text.clone()),
        LogEntry::End { ok, status, took_ms } => {
            (if *ok { "end faint" } else { "end bad" }, format!("{status}, {}", Millis(*took_ms)))
        }
        LogEntry::Agent(AgentEvent::Message { text } | AgentEvent::Answer { text }) => ("said", text.trim().into()),
        LogEntry::Agent(AgentEvent::Tool(tool)) if tool.name == "shell" => ("good", format!("$ {}", tool.detail)),
        LogEntry::Agent(AgentEvent::Tool(tool)) => ("good", format!("[{}] {}", tool.name, tool.detail)),
        LogEntry::Agent(AgentEvent::CommandEnd(end)) => {
            (if end.exit_code == Some(0) { "faint" } else { "bad" }, end.status_line())
        }
        LogEntry::Agent(AgentEvent::Retry { wait, refusal }) => {
            ("bad", greenrail_agents::event::retry_line(&refusal.cause, *wait))
        }
        LogEntry::Agent(AgentEvent::Refusal(refusal)) => ("bad", refusal.cause.in_english()),
        LogEntry::Agent(AgentEvent::Error { crash }) => ("bad", crash.in_english()),
        LogEntry::Agent(AgentEvent::UnreadableUsage { problem }) => ("bad", problem.in_english()),
        LogEntry::Agent(AgentEvent::Note { text }) => ("faint", text.clone()),
        _ => return None,
    })
}

#[cfg(test)]
#[test]
fn a_commands_end_and_a_retry_are_shown_as_text() {
    use greenrail_agents::event::CommandEnd;
    use greenrail_core::cause::{
        AgentProgram, ProviderError, ProviderRefusal, RefusalCause, RefusalKind, RefusalReason,
    };
    let failed = CommandEnd { command: "make".into(), output: "<b>no</b>".into(), exit_code: Some(2), refused: false };
    let refusal = ProviderRefusal {
        kind: RefusalKind::RateLimit,
        cause: RefusalCause::Reported {
            agent: AgentProgram::Pi,
            reason: RefusalReason::RateLimit,
            error: ProviderError::Message { text: "busy".into() },
        },
        resets: None,
        may_pass: true,
        lasted: Millis(0),
    };
    let retry = AgentEvent::Retry { wait: Some(Millis::seconds(2)), refusal };
    assert_eq!(
        greenrail_agents::event::activity_of(&retry).as_deref(),
        Some("retrying in 2s: pi is rate limited (busy)")
    );
    let events = [AgentEvent::CommandEnd(failed), AgentEvent::CommandEnd(CommandEnd::refused("git push", "")), retry];
    assert_eq!(
        log_lines(&events.map(LogEntry::Agent)).into_string(),
        "<div class=\"faint\">&lt;b&gt;no&lt;/b&gt;</div><div class=\"bad\">exit code 2: make</div>\
         <div class=\"bad\">refused by the gate: git push</div><div class=\"bad\">retrying in 2s: pi is rate limited (busy)</div>"
    );
}
