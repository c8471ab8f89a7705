//! Lays out and draws the task graph. Each task stands to the right of all the tasks that it waits for.

use super::Links;
use crate::pages::{Language, words::Words};
use greenrail_types::text;
use greenrail_view::TaskView;
use maud::{Markup, html};
use std::collections::{BTreeMap, HashMap, VecDeque};

/// The horizontal and the vertical space between two boxes, in pixels.
const GAP: (usize, usize) = (48, 16);
/// A layer with more tasks than this continues in another column.
const MAX_ROWS: usize = 10;
/// A longer name goes on in another line. It is never cut, since names may differ anywhere.
const LINE_CHARS: usize = 28;
const FEWEST_CHARS: usize = 18;
/// The size of one character of a name.
const CHAR: (usize, usize) = (8, 15);

/// The size of every box, which fits the longest name.
#[derive(Clone, Copy)]
struct NodeSize {
    width: usize,
    height: usize,
}

impl NodeSize {
    fn of(tasks: &[&TaskView]) -> Self {
        let longest = tasks.iter().map(|task| task.id.len()).max().unwrap_or(0).max(FEWEST_CHARS);
        Self { width: 28 + longest.min(LINE_CHARS) * CHAR.0, height: 31 + longest.div_ceil(LINE_CHARS) * CHAR.1 }
    }
}

/// Draws these tasks. Edges to any other tasks are left out.
pub(crate) fn graph(tasks: &[&TaskView], links: &dyn Links, language: Language) -> Markup {
    let size = NodeSize::of(tasks);
    let inputs = inputs(tasks);
    let places = places(&inputs, size);
    let extent = |side: fn(&(usize, usize)) -> usize| places.iter().map(side).max().unwrap_or(0);
    let width = extent(|at| at.0) + size.width + 2;
    let height = extent(|at| at.1) + size.height + GAP.1 / 2 + 2;
    html! {
        div.scroll id="graph" tabindex="0" role="group" aria-label=(language.pick("The task graph", "タスクグラフ")) {
            svg.graph width=(width) height=(height) {
                g { @for (to, inputs) in inputs.iter().enumerate() { @for &from in inputs {
                    path.edge d=(curve(places[from], places[to], size)) {}
                } } }
                @for (task, &at) in tasks.iter().zip(&places) { (node(task, at, size, links, language)) }
            }
        }
    }
}

fn node(task: &TaskView, (x, y): (usize, usize), size: NodeSize, links: &dyn Links, language: Language) -> Markup {
    let detail = format!("{} · {}", language.task_state(task.state).text, task.model.as_ref().unwrap_or(&task.role));
    let name: Vec<_> = task.id.chars().collect();
    html! {
        a id={ "node-" (task.id) } class={ "node " (task.state.to_string()) } href=[links.to_task(&task.id)] {
            title { (task.id) ": " (detail) }
            rect x=(x) y=(y) width=(size.width) height=(size.height) rx="7" {}
            circle cx=(x + 14) cy=(y + 16) r="4.5" {}
            @for (line, part) in name.chunks(LINE_CHARS).enumerate() {
                text.name x=(x + 25) y=(y + 20 + line * CHAR.1) { (String::from_iter(part)) }
            }
            text.detail x=(x + 25) y=(y + size.height - 10) { (text::head(&detail, size.width / CHAR.0 + 2)) }
        }
    }
}

/// The SVG path of an edge. An edge that crosses other columns runs in the gap between two rows: if it passed behind a
/// task, it would look like an edge of that task.
fn curve(from: (usize, usize), to: (usize, usize), size: NodeSize) -> String {
    let x1 = from.0 + size.width;
    let mut y1 = from.1 + size.height / 2;
    let x2 = to.0;
    let y2 = to.1 + size.height / 2;
    let mut path = format!("M{x1} {y1}");
    if x2 > x1 + GAP.0 {
        let bend = x1 + GAP.1 / 2;
        let between = from.1 + size.height + GAP.1 / 2;
        path += &format!("C{bend} {y1} {bend} {between} {} {between}H{}", x1 + GAP.1, x2 - GAP.0);
        y1 = between;
    }
    let bend = x2.saturating_sub(GAP.0 / 2);
    let tip = x2.saturating_sub(5);
    format!("{path}C{bend} {y1} {bend} {y2} {tip} {y2}H{x2}m-5 -4l5 4l-5 4")
}

/// For each task, the indexes of those that it waits for.
fn inputs(tasks: &[&TaskView]) -> Vec<Vec<usize>> {
    let index: HashMap<_, _> = tasks.iter().enumerate().map(|(at, task)| (&task.id, at)).collect();
    let of = |task: &&TaskView| {
        let mut found: Vec<_> =
            task.depends_on.iter().chain(&task.context_from).filter_map(|id| index.get(id).copied()).collect();
        found.sort_unstable();
        found.dedup();
        found
    };
    tasks.iter().map(of).collect()
}

/// The length of the longest path to each task.
fn depths(inputs: &[Vec<usize>]) -> Vec<usize> {
    let mut dependents = vec![Vec::new(); inputs.len()];
    for (to, inputs) in inputs.iter().enumerate() {
        for &from in inputs {
            dependents[from].push(to);
        }
    }
    let mut unplaced: Vec<_> = inputs.iter().map(Vec::len).collect();
    let mut ready: VecDeque<_> = (0..inputs.len()).filter(|&task| unplaced[task] == 0).collect();
    let mut depths = vec![0; inputs.len()];
    while let Some(from) = ready.pop_front() {
        for &to in &dependents[from] {
            depths[to] = depths[to].max(depths[from] + 1);
            unplaced[to] -= 1;
            if unplaced[to] == 0 {
                ready.push_back(to);
            }
        }
    }
    depths
}

/// The top left corner of each task's box. Where there is room, a task is at the same height as its inputs, so that few
/// edges cross.
fn places(inputs: &[Vec<usize>], size: NodeSize) -> Vec<(usize, usize)> {
    let row = size.height + GAP.1;
    let mut layers = BTreeMap::<_, Vec<_>>::new();
    for (task, depth) in depths(inputs).into_iter().enumerate() {
        layers.entry(depth).or_default().push(task);
    }
    let mut places = vec![(1, 1); inputs.len()];
    let mut x = 1;
    for layer in layers.into_values() {
        let level =
            |task: usize| inputs[task].iter().map(|&from| places[from].1).sum::<usize>() / inputs[task].len().max(1);
        let mut layer: Vec<_> = layer.into_iter().map(|task| (level(task), task)).collect();
        layer.sort_unstable();
        for column in layer.chunks(MAX_ROWS) {
            let mut free = 1;
            for &(level, task) in column {
                let y = if layer.len() > MAX_ROWS { free } else { free.max(level / row * row + 1) };
                places[task] = (x, y);
                free = y + row;
            }
            x += size.width + GAP.0;
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_tasks_overlap_and_every_edge_points_right() {
        let mut random = fastrand::Rng::with_seed(8);
        for count in [1, 2, 12, 150] {
            // Later tasks come first, as they may in a graph that has grown.
            let mut inputs = vec![Vec::new(); count];
            for (task, inputs) in inputs.iter_mut().enumerate() {
                for input in task + 1..count {
                    if random.usize(..count) < 2 {
                        inputs.push(input);
                    }
                }
            }
            let size = NodeSize::of(&[]);
            let places = places(&inputs, size);
            for (task, at) in places.iter().enumerate() {
                assert!(inputs[task].iter().all(|&from| places[from].0 + size.width + GAP.0 <= at.0));
                let is_apart = |other: &(usize, usize)| {
                    at.0.abs_diff(other.0) > size.width || at.1.abs_diff(other.1) > size.height
                };
                assert!(places[..task].iter().all(is_apart));
            }
        }
    }
}
