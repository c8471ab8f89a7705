//! Draws a run's task graph and timeline as SVG, for the dashboard and the HTML report. The drawings need no script and
//! no inline style.

mod graph;
mod spans;
mod timeline;

pub(super) use graph::graph;
pub(super) use spans::{Span, SpanState, lanes, spans};
pub(super) use timeline::timeline;

/// The style sheets for these drawings, and for a document that is drawn as HTML.
pub(crate) const STYLE: [&str; 2] = [include_str!("../../../web/base.css"), include_str!("../../../web/drawing.css")];

/// Where a click on a task or a job leads.
pub(super) trait Links {
    fn to_task(&self, _task: &str) -> Option<String> {
        None
    }

    fn to_job(&self, _job: u32) -> Option<String> {
        None
    }
}

/// For a file that stands alone, where there is nothing to link to.
pub(super) struct NoLinks;

impl Links for NoLinks {}
