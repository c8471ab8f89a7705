//! Exports a run's calls and checks in the Trace Event Format, which Perfetto and `chrome://tracing` open.

use crate::pages::drawing::{SpanState, lanes, spans};
use greenrail_view::Report;
use serde_json::{Value, json};

/// Each lane of the timeline becomes a thread, because the events of one thread must not overlap. Times count from the
/// start of the first event.
pub(crate) fn chrome_trace(report: &Report) -> Value {
    let spans = spans(report, &[], None);
    let origin = spans.first().map_or(0, |span| span.start_ms);
    let about =
        |name: &str, tid: usize, args: Value| json!({"ph": "M", "name": name, "pid": 1, "tid": tid, "args": args});
    let mut events = vec![about("process_name", 0, json!({"name": format!("greenrail {}", report.run.id)}))];
    // Thread ids start at 2. Perfetto would label a thread that has the process's id, 1, as the main thread.
    for (tid, lane) in (2..).zip(lanes(&spans)) {
        events.push(about("thread_name", tid, json!({"name": lane.first().map(|span| span.track)})));
        events.push(about("thread_sort_index", tid, json!({"sort_index": tid})));
        events.extend(lane.iter().map(|span| {
            json!({
                "ph": "X", "name": span.name, "cat": span.kind, "pid": 1, "tid": tid,
                "ts": (span.start_ms - origin) * 1000, "dur": span.took_ms() * 1000,
                "args": {"job": span.job, "tasks": span.tasks, "outcome": span.outcome, "failed": span.state == SpanState::Failed},
            })
        }));
    }
    json!({"traceEvents": events, "displayTimeUnit": "ms", "otherData": {"started": report.run.started}})
}
