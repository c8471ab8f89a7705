//! Exports the report as one HTML file, which runs no script and fetches nothing.

use crate::{
    document::html::finish,
    pages::{
        drawing::{self, NoLinks, STYLE},
        report,
        words::Words,
    },
};
use greenrail_view::Report;
use maud::{DOCTYPE, PreEscaped, html};

pub(crate) fn html(report: &Report) -> String {
    let run = &report.run;
    let language = report.localized().language;
    let tasks: Vec<_> = run.tasks.iter().collect();
    finish(html! {
        (DOCTYPE)
        html lang=(language.pick("en", "ja")) {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (run.id) " · greenrail" }
                style { (PreEscaped(STYLE.concat())) }
            }
            body { main {
                h1 { (run.id) " " (language.run_state(run)) }
                (report::full(report))
                @if !tasks.is_empty() {
                    section { h2 { (language.pick("Graph", "タスクグラフ")) } (drawing::graph(&tasks, &NoLinks, language)) }
                }
                section {
                    h2 { (language.pick("Timeline", "タイムライン")) }
                    (drawing::timeline(&drawing::spans(report.localized(), &[], None), |_| true, &NoLinks, language))
                }
            } }
        }
    }) + "\n"
}
