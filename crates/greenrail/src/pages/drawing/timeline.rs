//! Draws the timeline of a run, with a lane for each task's calls, and lanes for the checks.

use super::{Links, Span, SpanState, lanes};
use crate::pages::{Language, say};
use greenrail_types::time::Millis;
use maud::{Markup, html};

/// A long pause is drawn as wide as the working time divided by this, so that a night of waiting does not squeeze the
/// work into a corner.
const PAUSE_DIVISOR: u64 = 10;
/// A bar narrower than this, in percent, has no room for a label.
const MIN_WIDTH_FOR_LABEL: f64 = 9.0;
const MAX_SHORTENED_PAUSES: usize = 8;

/// The periods, as start and end, in which at least one of these spans was running. The spans must be sorted by their
/// start.
fn busy<'a, 'b: 'a>(spans: impl Iterator<Item = &'a Span<'b>>) -> Vec<(u64, u64)> {
    let mut stretches: Vec<(u64, u64)> = Vec::new();
    for span in spans {
        let end = span.start_ms + span.took_ms();
        match stretches.last_mut() {
            Some(last) if span.start_ms <= last.1 => last.1 = last.1.max(end),
            _ => stretches.push((span.start_ms, end)),
        }
    }
    stretches
}

fn length(stretches: &[(u64, u64)]) -> u64 {
    stretches.iter().map(|(start, end)| end - start).sum()
}

/// Converts times to positions across the drawing.
struct Scale {
    start: u64,
    end: u64,
    /// The pauses that are drawn short: when each began and ended.
    cuts: Vec<(u64, u64)>,
    /// The length, in milliseconds, at which each of those pauses is drawn.
    cut_to: u64,
}

impl Scale {
    fn of(stretches: &[(u64, u64)]) -> Option<Self> {
        let cut_to = (length(stretches) / PAUSE_DIVISOR).max(1);
        let pauses = stretches.windows(2).map(|pair| (pair[0].1, pair[1].0));
        let mut cuts: Vec<_> = pauses.filter(|(from, to)| to - from > (2 * cut_to).max(2000)).collect();
        cuts.sort_by_key(|(from, to)| std::cmp::Reverse(to - from));
        cuts.truncate(MAX_SHORTENED_PAUSES);
        cuts.sort_unstable();
        Some(Self { start: stretches.first()?.0, end: stretches.last()?.1, cuts, cut_to })
    }

    /// The time from the start to `at`, with the long pauses shortened.
    fn drawn(&self, at: u64) -> u64 {
        let earlier = self.cuts.iter().filter(|(_, to)| *to <= at);
        (at - self.start).saturating_sub(earlier.map(|(from, to)| to - from - self.cut_to).sum())
    }

    /// Converts a drawn length to a percentage of the whole width.
    fn share(&self, drawn: u64) -> f64 {
        drawn as f64 * 100.0 / self.drawn(self.end).max(1) as f64
    }

    /// The place and the width of a stretch, as percentages.
    fn place(&self, from: u64, to: u64) -> (String, String) {
        let width = self.share(self.drawn(to).saturating_sub(self.drawn(from))).max(0.4);
        (format!("{:.2}%", self.share(self.drawn(from)).min(100.0 - width).max(0.0)), format!("{width:.2}%"))
    }

    /// The real time since the start, at the point that is this many quarters across the drawing.
    fn time_at(&self, quarters: u64) -> Millis {
        let drawn = self.drawn(self.end) * quarters / 4;
        let passed = self.cuts.iter().filter(|(_, to)| self.drawn(*to) <= drawn);
        Millis(drawn + passed.map(|(from, to)| to - from - self.cut_to).sum::<u64>())
    }
}

/// Draws the spans for which `shows` is true. The totals above the drawing count all spans.
pub(crate) fn timeline(spans: &[Span], shows: impl Fn(&Span) -> bool, links: &dyn Links, language: Language) -> Markup {
    let stretches = busy(spans.iter());
    let Some(scale) = Scale::of(&stretches) else {
        return html! { p.faint { (language.pick("No agent or check has run yet.", "エージェントもチェックもまだ実行されていません。")) } };
    };
    let agents = length(&busy(spans.iter().filter(|span| !span.is_check())));
    let whole = scale.end - scale.start;
    let working = length(&stretches);
    let [agents, checks, rest] = [agents, working - agents, whole - working].map(Millis);
    let shares = say!(
        language,
        " in all: agents at work for {agents}, checks alone for {checks}, and {rest} of waiting, set-up and git.",
        "（全体）: エージェントの作業 {agents}、チェックのみ {checks}、待機・セットアップ・git {rest}。"
    );
    html! {
        p { strong { (Millis(whole).to_string()) } (shares) }
        div.timeline {
            @for lane in lanes(spans.iter().filter(|span| shows(span))) {
                @let track = lane.first().map(|span| span.track).unwrap_or_default();
                div.track { (track) }
                svg.lane height="24" {
                    @for &(from, to) in &scale.cuts {
                        @let (x, width) = scale.place(from, to);
                        @let pause = Millis(to - from);
                        rect.pause x=(x) width=(width) height="24" {
                            title { (say!(language, "Nothing ran for {pause}", "{pause} の間、実行なし")) }
                        }
                    }
                    @for span in lane { (bar(span, &scale, links, language)) }
                }
            }
            div {}
            div.axis { @for quarters in 0..=4 { span { (scale.time_at(quarters).to_string()) } } }
        }
        p.legend {
            span.call { (language.pick("agent", "エージェント")) }
            span.aide { (language.pick("planner or judge", "プランナーまたは判定役")) }
            span.check { (language.pick("check", "チェック")) }
            span.failed { (language.pick("failed", "失敗")) }
            span.stopped { (language.pick("stopped", "停止")) }
            @if !scale.cuts.is_empty() { span.pause { (language.pick("a pause, drawn short", "空き時間（短縮表示）")) } }
        }
    }
}

fn bar(span: &Span, scale: &Scale, links: &dyn Links, language: Language) -> Markup {
    let (x, width) = scale.place(span.start_ms, span.start_ms + span.took_ms());
    let tasks = language.list(span.tasks);
    let name = &span.name;
    let label = if span.is_check() && !tasks.is_empty() {
        say!(language, "{name} for {tasks}", "{name}（{tasks}）")
    } else {
        name.clone()
    };
    let class = match span.state {
        SpanState::Failed => "failed",
        SpanState::Stopped => "stopped",
        SpanState::Running | SpanState::Finished => span.kind,
    };
    html! {
        a id={ "bar-" (span.job) } class={ "bar " (class) } href=[links.to_job(span.job)] {
            title { (label) ": " (span.outcome) ", " (Millis(span.took_ms()).to_string()) }
            // The nested `svg` element clips the label to its bar.
            svg x=(x) y="3" width=(width) height="18" {
                rect.open[span.state == SpanState::Running] width="100%" height="18" rx="3" {}
                @if scale.share(span.took_ms()) > MIN_WIDTH_FOR_LABEL { text x="5" y="13" { (label) } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_pause_is_drawn_short_and_the_axis_still_tells_the_real_time() {
        let scale = Scale::of(&[(1000, 11_000), (3_611_000, 3_621_000)]).unwrap();
        assert_eq!(scale.place(1000, 11_000), ("0.00%".into(), "45.45%".into()));
        assert_eq!(scale.place(3_611_000, 3_621_000), ("54.55%".into(), "45.45%".into()));
        assert_eq!([1, 4].map(|quarters| scale.time_at(quarters).0), [5500, 3_620_000]);
    }
}
