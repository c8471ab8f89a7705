//! `bug-report`: gathers all that is known about a run into one masked text of bounded size.
//!
//! Each section is read by itself, and shows its error if that fails. So a report can be made of any run, even one
//! whose journal is damaged or was written by a newer greenrail.

use crate::{
    confinement::Confinement,
    error::{Error, Kind, Result},
    files::entries,
    home::Home,
    journal,
    log::{self, OrLog, RunLog, Sanitizer},
    service::{Service, config::secrets::secrets_in, runs::session::COORDINATOR_STDERR},
    user_text,
    worker::logs::{self, Part},
};
use greenrail_core::{
    cause::CheckEnd,
    job::{CallEnd, HooksOutcome, Outcome},
    run::{Event, Run},
};
use greenrail_exec::PagePosition;
use greenrail_messages::Describe;
use greenrail_types::{
    config::{Config, Overrides},
    ids::{JobId, RunId},
    text,
};
use serde::Serialize;
use serde_json::{Value, json};
use std::{
    fs::File,
    io::{self, ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

/// The most bytes of each section. Together they stay under 1 MiB.
const SHORT_SECTION_BYTES: usize = 48 << 10;
const EVENTS_BYTES: usize = 256 << 10;
const LOG_BYTES: usize = 448 << 10;
const JOB_BYTES: usize = 16 << 10;

const MAX_FAILED_JOBS: usize = 5;
/// How much is shown of the end of one program's output, or of one helper's log.
const OUTPUT_BYTES: usize = 4 << 10;
/// Longer strings in JSON, such as an agent's answer, are cut.
const MAX_STRING_CHARS: usize = 1000;
const LEFT_OUT: &str = "[left out]";

const INTRODUCTION: &str = "\
This file holds the versions of greenrail, git and the system, the sandbox in force, and the run's configuration,
status, events and log, with the end of what its failed jobs printed.
Secrets that greenrail knows of are masked. But the file still holds the goal, names of files and branches, and parts
of what agents and checks wrote, which may quote your code. Read it before you share it.
";

/// A bug report that has been written.
#[derive(Clone, Debug, Serialize)]
pub struct BugReport {
    pub run: String,
    pub path: PathBuf,
    pub bytes: usize,
    /// The headings of the file, in order.
    pub sections: Vec<String>,
}

impl Service {
    /// Writes the report to `output`, or else to a new file in the service's directory. It never replaces a file.
    pub fn write_bug_report(&self, id: &RunId, output: Option<&Path>) -> Result<BugReport> {
        let report = self.gather_bug_report(id);
        let path = match output {
            Some(output) => self.dir.join(output),
            None => unused_name(&self.dir, id),
        };
        let created = File::options().write(true).create_new(true).mode(0o600).open(&path);
        let mut file = created.map_err(|cause| {
            let path = path.display();
            if cause.kind() == ErrorKind::AlreadyExists {
                Error::refused(
                    Kind::AlreadyExists,
                    format!("{path} exists already; remove it, or name another file with --output"),
                )
            } else {
                let message = format!("cannot create {path}: {cause}; name another file with --output");
                Error::refused_because(Kind::File, message, cause)
            }
        })?;
        file.write_all(report.text.as_bytes()).map_err(|cause| Error::file(&path, cause))?;
        Ok(BugReport { run: id.to_string(), path, bytes: report.text.len(), sections: report.headings })
    }

    fn gather_bug_report(&self, id: &RunId) -> ReportText {
        let run = self.load(id);
        let repo = match &run {
            Ok(run) => self.repo_of(run).or_log("find the run's repository"),
            Err(_) => self.repo().or_log("find a repository"),
        };
        let service = run.as_ref().map_or_else(|_| self.clone(), |run| self.with_config_of(run));
        let settings = service
            .settings(repo.as_ref(), Overrides::default())
            .or_else(|_| self.settings(None, Overrides::default()))
            .or_log("read the settings");
        // The run's own configuration comes first. The files may have changed since, and may hold other secrets.
        let configs: Vec<&Config> =
            run.iter().map(|run| &run.spec().config).chain(settings.iter().map(|settings| &settings.config)).collect();

        let mut report = ReportText::new(id);
        if let Some(settings) = &settings {
            report.sanitizer.add_secrets(&secrets_in(&settings.host));
        }
        for config in &configs {
            let checkout = repo.as_ref().map_or(&*self.dir, |repo| repo.root());
            report.sanitizer.add_secrets(&user_text::known_secrets(checkout, repo.as_ref(), config));
        }

        report.section("Versions", Ok(versions()), SHORT_SECTION_BYTES);
        report.section("Sandbox", Ok(sandbox(configs.first().copied(), &self.home)), SHORT_SECTION_BYTES);
        let heading = if run.is_ok() { "Configuration" } else { "Configuration, from today's files" };
        let config = report.pretty(json!({ "config": configs.first() }));
        report.section(heading, Ok(config), SHORT_SECTION_BYTES);
        let status = self.digest(id).map(|digest| report.pretty(json!(digest)));
        report.section("Status", status, SHORT_SECTION_BYTES);
        let events = self.stored_events(id, &mut report);
        report.section("Events", events, EVENTS_BYTES);
        report.section("Log", RunLog::tail(&self.home, id, 2 * LOG_BYTES).map_err(Error::Files), LOG_BYTES);
        let stderr = log::read_tail(&self.home.run(id).join(COORDINATOR_STDERR), OUTPUT_BYTES);
        if !stderr.as_ref().is_ok_and(String::is_empty) {
            report.section("Errors of detached coordinators", stderr.map_err(Error::Files), JOB_BYTES);
        }
        let failed = self.failed_jobs(id, run.as_ref().ok());
        for job in &failed[failed.len().saturating_sub(MAX_FAILED_JOBS)..] {
            let output = self.job_dir(id, *job, Duration::ZERO).and_then(|dir| job_output(&dir).map_err(Error::Files));
            report.section(&format!("Failed job {job}"), output, JOB_BYTES);
        }
        report
    }

    /// The records as they are stored, one on each line. They are not decoded, so unknown events are shown too.
    fn stored_events(&self, id: &RunId, report: &mut ReportText) -> Result<String> {
        let mut lines = String::new();
        for record in self.store()?.records(id, 0)? {
            let event = match serde_json::from_str(&record.json) {
                Ok(mut value) => {
                    report.scrub(&mut value);
                    value.to_string()
                }
                // Its text is not shown, because a configuration in it could not be scrubbed.
                Err(cause) => format!("{} bytes that are not JSON: {cause}", record.json.len()),
            };
            lines.push_str(&format!("{} format={} {event}\n", record.seq, record.version));
        }
        Ok(lines)
    }

    /// Oldest first. Without a readable journal, these are the jobs in whose folder some program has failed.
    fn failed_jobs(&self, id: &RunId, run: Option<&Run>) -> Vec<JobId> {
        let records = run.and_then(|_| self.store().and_then(|store| journal::history(&*store, id)).ok());
        if let Some(records) = records {
            let failed = records.into_iter().filter_map(|(_, record)| match record.event {
                Event::JobEnded { id, outcome, .. } if is_failure(&outcome) => Some(id),
                Event::JobStalled { id, .. } => Some(id),
                _ => None,
            });
            let mut failed: Vec<_> = failed.collect();
            failed.dedup();
            return failed;
        }
        let mut failed: Vec<_> = entries(&self.home.run(id).join("jobs"))
            .filter(|dir| logs::parts(dir).iter().any(Part::has_failed))
            .filter_map(|dir| Some(JobId(dir.file_name()?.to_str()?.parse().ok()?)))
            .collect();
        failed.sort();
        failed
    }
}

fn is_failure(outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Call(call) => call.end != CallEnd::Finished,
        Outcome::Check(check) => check.end != CheckEnd::Passed,
        other => matches!(other, Outcome::Broken { .. } | Outcome::Hooks(HooksOutcome::Failed { .. })),
    }
}

fn unused_name(dir: &Path, id: &RunId) -> PathBuf {
    let mut path = dir.join(format!("greenrail-bug-report-{id}.txt"));
    let mut number = 1;
    while path.symlink_metadata().is_ok() {
        number += 1;
        path = dir.join(format!("greenrail-bug-report-{id}-{number}.txt"));
    }
    path
}

fn versions() -> String {
    let git = greenrail_git::git_version().unwrap_or_else(|error| error.to_string());
    let system = rustix::system::uname();
    let [name, release, machine] =
        [system.sysname(), system.release(), system.machine()].map(|it| it.to_string_lossy());
    format!("greenrail {}\n{git}\n{name} {release} {machine}", env!("CARGO_PKG_VERSION"))
}

fn sandbox(config: Option<&Config>, home: &Home) -> String {
    let Some(config) = config else { return "unknown, because no configuration can be read".into() };
    let here = match Confinement::here(&config.sandbox, home) {
        Ok(Confinement::View) => "namespaces".into(),
        Ok(Confinement::Limits { mechanism, caveat: None }) => mechanism.to_owned(),
        Ok(Confinement::Limits { mechanism, caveat: Some(caveat) }) => format!("{mechanism}: {}", caveat.in_english()),
        Ok(Confinement::Off) => "turned off".into(),
        Ok(Confinement::Unavailable { lack }) | Err(lack) => format!("none: {}", lack.in_english()),
    };
    if config.run.on_workers { format!("{here} (on this machine; each worker has its own)") } else { here }
}

/// The end of what each program of a job printed, and of what its helper processes logged.
fn job_output(job_dir: &Path) -> io::Result<String> {
    let mut output = String::new();
    let mut add = |name: &str, text: &str| {
        if !text.is_empty() {
            output.push_str(&format!("--- {name}\n{}\n", text.trim_end()));
        }
    };
    for part in logs::parts(job_dir) {
        let page = part.output_page(PagePosition::Tail).map_err(io::Error::other)?;
        let end = part.outcome().map_or("it has not ended".to_owned(), |outcome| outcome.end.to_string());
        let printed = String::from_utf8_lossy(&page.bytes);
        add(&part.name, &format!("{}\n[{end}]", text::tail(printed.trim_end(), OUTPUT_BYTES)));
        for name in [log::SUPERVISOR_LOG, log::SIGN_IN_LOG].map(|file| format!("{}/{file}", part.name)) {
            add(&name, &log::read_tail(&job_dir.join(&name), OUTPUT_BYTES)?);
        }
    }
    add(log::WORKER_LOG, &log::read_tail(&job_dir.join(log::WORKER_LOG), 2 * OUTPUT_BYTES)?);
    Ok(if output.is_empty() { "It started no program. See its lines in the log.".into() } else { output })
}

/// The text of a report. Everything gets into it through [`Self::section`], which masks it.
struct ReportText {
    text: String,
    headings: Vec<String>,
    sanitizer: Sanitizer,
    /// The user's home folder, as `HOME` names it and with links resolved.
    homes: Vec<String>,
}

impl ReportText {
    fn new(id: &RunId) -> Self {
        let home = std::env::home_dir();
        let homes = home.iter().filter_map(|home| home.canonicalize().ok()).chain(home.clone());
        let homes = homes.map(|home| home.to_string_lossy().trim_end_matches('/').to_owned());
        Self {
            text: format!("# greenrail bug report for the run {id}\n\n{INTRODUCTION}"),
            headings: Vec::new(),
            sanitizer: Sanitizer::default(),
            homes: homes.filter(|home| !home.is_empty()).collect(),
        }
    }

    /// Adds as many of the last lines of `body` as fit in `max_bytes`.
    fn section(&mut self, heading: &str, body: Result<String>, max_bytes: usize) {
        let body = body.unwrap_or_else(|error| format!("This cannot be read: {error}"));
        // As a whole first, because a secret may have several lines.
        let mut body = self.sanitizer.mask(&body);
        for home in &self.homes {
            body = with_tilde(&body, home);
        }
        let mut kept = Vec::new();
        let mut bytes = 0;
        for line in body.lines().rev() {
            // Indented, so that no line of a program's output can pass for a heading.
            let line = format!("    {}", self.sanitizer.line(line));
            bytes += line.len();
            if bytes > max_bytes {
                kept.push("(Earlier lines are left out.)\n".to_owned());
                break;
            }
            kept.push(line);
        }
        self.text.push_str(&format!("\n## {heading}\n\n"));
        self.text.extend(kept.into_iter().rev());
        self.headings.push(heading.to_owned());
    }

    fn pretty(&mut self, mut value: Value) -> String {
        self.scrub(&mut value);
        format!("{value:#}")
    }

    /// Masks and shortens every string. It also leaves out the settings that may hold a secret under any name: the
    /// values of variables, the arguments of agents, and roles, which hold the settings of MCP servers.
    fn scrub(&mut self, value: &mut Value) {
        match value {
            Value::String(string) => *string = text::head(&self.sanitizer.mask(string), MAX_STRING_CHARS),
            Value::Array(items) => {
                for item in items {
                    self.scrub(item);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    if let Value::Object(table) = field {
                        for entry in table.values_mut() {
                            leave_out_private(key, entry);
                        }
                    }
                    self.scrub(field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

fn leave_out_private(table: &str, entry: &mut Value) {
    match table {
        "env" | "roles" => *entry = LEFT_OUT.into(),
        "agents" => {
            let command = entry.get_mut("command").and_then(Value::as_array_mut);
            for argument in command.into_iter().flatten().skip(1) {
                *argument = LEFT_OUT.into();
            }
        }
        _ => {}
    }
}

/// Writes `~` for the home folder, but not inside another name: `/root` is no part of `/rootfs` or of `/srv/root`.
fn with_tilde(text: &str, home: &str) -> String {
    let is_in_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_');
    let mut shortened = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(home) {
        // An escaped newline ends in a letter too.
        let starts_path = !before.ends_with(is_in_name) || before.ends_with("\\n");
        shortened.extend([before, if starts_path && !after.starts_with(is_in_name) { "~" } else { home }]);
        rest = after;
    }
    shortened + rest
}
