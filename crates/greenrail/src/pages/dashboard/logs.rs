//! The dashboard's "Logs" tab: the list of a run's jobs, the lines of one job's log, and what a search finds in it.

use super::{PAGE_SIZE, RunPage, Tab, colours::Colours, paged};
use crate::pages::{
    drawing::{Links, Span, SpanState},
    words::thousands,
};
use greenrail_agents::event::AgentEvent;
use greenrail_engine::LogEntry;
use greenrail_messages::Describe;
use greenrail_types::{text, time::Millis};
use maud::{Markup, Render, html};
use std::collections::VecDeque;

/// A search shows this many of its first matches, and as many of its last.
const MATCHES_AT_EACH_END: usize = 50;
const MATCH_CHARS: usize = 200;

fn title(span: &Span) -> Markup {
    html! { strong { @if span.tasks.is_empty() { (span.track) } @else { (text::list(span.tasks)) } } " " (span.name) }
}

fn outcome(span: &Span) -> String {
    format!("{}, {}", span.outcome, Millis(span.took_ms()))
}

impl RunPage<'_> {
    /// The jobs that the address asks for, newest first.
    fn jobs(&self) -> Vec<Span<'_>> {
        let is_asked = |span: &Span| self.address.task.as_ref().is_none_or(|task| span.tasks.contains(task));
        self.spans().into_iter().rev().filter(is_asked).collect()
    }

    /// The job to show when the user has chosen none: a running agent if the page has one, and otherwise its newest job.
    pub(crate) fn likely_job(&self) -> Option<u32> {
        let jobs = self.jobs();
        let (jobs, _) = paged(&jobs, self.address.page, |_page| String::new());
        let is_working = |span: &&Span| span.state == SpanState::Running && !span.is_check();
        jobs.iter().find(is_working).or(jobs.first()).map(|span| span.job)
    }

    pub(super) fn logs(&self) -> Markup {
        let jobs = self.jobs();
        let address = self.address;
        let chosen = jobs.iter().position(|span| Some(span.job) == address.job);
        let (shown, pager) =
            paged(&jobs, chosen.map_or(address.page, |at| at / PAGE_SIZE), |page| address.on_page(page));
        html! {
            @if let Some(task) = &address.task {
                p id="only-task" { "Only the logs of " strong { (task) } ". " a href=(address.at(Tab::Logs, None).href()) { "Show all" } }
            }
            @if let Some(job) = address.job {
                section.logs id="logs" {
                    div.sidebar id="jobs" { (pager) (self.job_list(shown.iter())) }
                    div id="log" {
                        h2 id="log-title" {
                            @if let Some(span) = chosen.map(|at| &jobs[at]) { (title(span)) " " span.faint { (outcome(span)) } }
                            @else { "Job " (job) }
                        }
                        div id={ "log-" (job) } data-pane="log" data-source={ "/runs/" (address.run) "/jobs/" (job) "/log" }
                            data-name={ (address.run) "-" (job) ".log" } {}
                    }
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
                    @let class = match span.state {
                        SpanState::Running => "running",
                        SpanState::Finished => "done",
                        SpanState::Stopped => "stopped",
                        SpanState::Failed => "failed",
                    };
                    a id={ "job-" (span.job) } class=(class) href=[self.address.to_job(span.job)]
                        aria-current=[(self.address.job == Some(span.job)).then_some("true")] {
                        (title(span)) div.faint { (outcome(span)) }
                    }
                }
            }
        }
    }
}

/// The lines that these entries show, each with its CSS class.
fn lines(entries: &[LogEntry]) -> Vec<(&'static str, String)> {
    let mut texts: Vec<_> = entries.iter().flat_map(|entry| [command_output(entry), line(entry)]).flatten().collect();
    // An agent's answer often repeats its last message.
    texts.dedup_by(|text, before| text.0 == "said" && text == before);
    let split = |(class, text): &(&'static str, String)| {
        let lines = text.trim_end_matches('\n').split('\n');
        lines.map(|line| (*class, line.trim_end_matches('\r').to_owned())).collect::<Vec<_>>()
    };
    texts.iter().flat_map(split).collect()
}

pub(crate) fn log_lines(entries: &[LogEntry]) -> Markup {
    let mut colours = Colours::default();
    html! { @for (class, text) in lines(entries) { div class=(class) { (colours.markup(&text)) } } }
}

/// The lines of a log that hold some words, in upper or lower case.
pub(crate) struct LogSearch {
    words: String,
    count: u64,
    first: Vec<Markup>,
    last: VecDeque<Markup>,
}

impl LogSearch {
    pub(crate) fn of(words: &str) -> Self {
        Self { words: words.to_lowercase(), count: 0, first: Vec::new(), last: VecDeque::new() }
    }

    /// Searches the page that starts at `from`.
    pub(crate) fn add_page(&mut self, from: u64, entries: &[LogEntry]) {
        for (index, (_, line)) in lines(entries).into_iter().enumerate() {
            let line = if line.contains('\x1b') { Colours::default().plain(&line) } else { line };
            let lower = line.to_lowercase();
            let Some(at) = lower.find(&self.words) else { continue };
            let before = lower[..at].chars().count().saturating_sub(MATCH_CHARS / 4);
            let near: String = line.chars().skip(before).take(MATCH_CHARS).collect();
            let found =
                html! { button type="button" data-from=(from) data-index=(index) { @if before > 0 { "…" } (near) } };
            self.count += 1;
            if self.first.len() < MATCHES_AT_EACH_END {
                self.first.push(found);
            } else {
                self.last.push_back(found);
                self.last.drain(..self.last.len().saturating_sub(MATCHES_AT_EACH_END));
            }
        }
    }
}

impl Render for LogSearch {
    fn render(&self) -> Markup {
        let left_out = self.count - (self.first.len() + self.last.len()) as u64;
        html! {
            p.faint { (thousands(self.count)) @if self.count == 1 { " line matches." } @else { " lines match." } }
            @for found in &self.first { (found) }
            @if left_out > 0 { p.faint { "… " (thousands(left_out)) " more; use more words to reach them …" } }
            @for found in &self.last { (found) }
        }
    }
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
        LogEntry::Dropped { bytes } => (
            "dropped",
            format!(
                "{} bytes are missing here: only the start and the end of so long a log are kept.",
                thousands(*bytes)
            ),
        ),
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
