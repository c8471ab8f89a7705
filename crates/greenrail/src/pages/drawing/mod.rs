//! The pictures of a run, which the dashboard and the HTML report share. They need no script and no inline style.

mod graph;
mod spans;
mod timeline;

pub(super) use graph::graph;
pub(super) use spans::{Span, lanes, spans};
pub(super) use timeline::timeline;

/// For these pictures, and for a document.
pub(crate) const STYLE: [&str; 2] = [include_str!("../../../web/base.css"), include_str!("../../../web/drawing.css")];

/// Where a click on a task or a job leads. In a file on its own, nowhere.
pub(super) trait Links {
    fn to_task(&self, _task: &str) -> Option<String> {
        None
    }

    fn to_job(&self, _job: u32) -> Option<String> {
        None
    }
}

impl Links for () {}
