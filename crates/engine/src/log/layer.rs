//! The `tracing` layer: it turns each event into a line of text, and sends the line to the logs that should have it.

use super::{
    file::LogFile,
    sanitize::Sanitizer,
    sink::Sink,
    stderr::{OUR_TARGETS, StderrFilter, StderrLog},
};
use crate::threads::lock;
use std::{
    fmt::{self, Write},
    sync::{Arc, Mutex, Weak},
};
use tracing::{
    Event, Level, Metadata,
    field::{Field, Visit},
    span::{Attributes, Id, Record},
    subscriber::Interest,
};
use tracing_subscriber::{
    Layer, Registry,
    fmt::{
        format::Writer,
        time::{FormatTime, SystemTime},
    },
    layer::Context,
    registry::LookupSpan,
};

pub(super) struct LogLayer {
    sanitizer: Mutex<Sanitizer>,
    stderr: StderrLog,
    /// In a helper process, the one log that gets every line.
    process_log: Option<Arc<Sink>>,
    /// The logs of the runs that this process works on. Each lives as long as its run's span.
    run_logs: Mutex<Vec<Weak<Sink>>>,
}

impl LogLayer {
    pub(super) fn new(filter: StderrFilter, process_log: Option<Sink>) -> Self {
        Self {
            sanitizer: Mutex::default(),
            stderr: StderrLog::new(filter),
            process_log: process_log.map(Arc::new),
            run_logs: Mutex::default(),
        }
    }

    pub(super) fn stderr(&self) -> &StderrLog {
        &self.stderr
    }

    pub(super) fn add_secrets(&self, secrets: &[String]) {
        lock(&self.sanitizer).add_secrets(secrets);
    }

    pub(super) fn open_process_log(&self, file: LogFile) {
        if let Some(sink) = &self.process_log {
            sink.open(file, &self.sanitizer);
        }
    }

    /// Sends the events inside `span` to `sink` from now on.
    pub(super) fn attach(&self, registry: &Registry, span: &Id, sink: &Arc<Sink>) {
        if let Some(span) = registry.span(span) {
            span.extensions_mut().insert(sink.clone());
        }
        let mut run_logs = lock(&self.run_logs);
        run_logs.retain(|log| log.strong_count() > 0);
        run_logs.push(Arc::downgrade(sink));
    }

    pub(super) fn open_run_log(&self, sink: &Sink, file: LogFile) {
        sink.open(file, &self.sanitizer);
    }

    fn wants(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with(OUR_TARGETS) && (*metadata.level() <= Level::DEBUG || self.stderr.wants(metadata))
    }

    fn sinks_for(&self, event: &Event<'_>, context: &Context<'_, Registry>) -> Vec<Arc<Sink>> {
        let level = *event.metadata().level();
        if level > Level::DEBUG {
            return Vec::new();
        }
        let mut spans = context.event_scope(event).into_iter().flatten();
        let of_run = spans.find_map(|span| span.extensions().get::<Arc<Sink>>().cloned());
        match of_run.or_else(|| self.process_log.clone()) {
            Some(sink) => vec![sink],
            // Trouble outside any run, such as a lost connection to the store, affects every run of the process.
            None if level <= Level::INFO => lock(&self.run_logs).iter().filter_map(Weak::upgrade).collect(),
            None => Vec::new(),
        }
    }
}

impl Layer<Registry> for LogLayer {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if self.wants(metadata) { Interest::always() } else { Interest::never() }
    }

    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, Registry>) -> bool {
        self.wants(metadata)
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, Registry>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(fields);
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, Registry>) {
        let Some(span) = context.span(id) else { return };
        if let Some(fields) = span.extensions_mut().get_mut::<Fields>() {
            values.record(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, Registry>) {
        let sinks = self.sinks_for(event, &context);
        let is_for_stderr = self.stderr.wants(event.metadata());
        if sinks.is_empty() && !is_for_stderr {
            return;
        }
        let Ok(text) = format_event(event, &context) else { return };
        for sink in sinks {
            sink.write(&text, &self.sanitizer);
        }
        if is_for_stderr {
            let line = lock(&self.sanitizer).line(&text);
            self.stderr.write(line);
        }
    }
}

/// Returns `TIME LEVEL [PID THREAD] run{id=r} job{id=3} TARGET: MESSAGE name=value`, not yet masked or escaped.
fn format_event(event: &Event<'_>, context: &Context<'_, Registry>) -> Result<String, fmt::Error> {
    let mut text = String::new();
    SystemTime.format_time(&mut Writer::new(&mut text))?;
    let thread = std::thread::current();
    write!(text, " {:5} [{} {}]", event.metadata().level(), std::process::id(), thread.name().unwrap_or("unnamed"))?;
    for span in context.event_scope(event).into_iter().flat_map(|scope| scope.from_root()) {
        let extensions = span.extensions();
        let values = extensions.get::<Fields>().map_or("", |fields| fields.values.trim_start());
        write!(text, " {}{{{values}}}", span.name())?;
    }
    let mut fields = Fields::default();
    event.record(&mut fields);
    write!(text, " {}: {}{}", event.metadata().target(), fields.message, fields.values)?;
    Ok(text)
}

/// The fields of an event or a span, as text. The formatter of `tracing-subscriber` does not serve here: it escapes
/// some characters, and a secret must be masked before that.
#[derive(Default)]
struct Fields {
    message: String,
    /// ` name=value` for each other field.
    values: String,
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.name() == "message" {
            self.message = format!("{value:?}");
        } else {
            self.values.push_str(&format!(" {field}={value:?}"));
        }
    }
}
