//! Validates the dependencies between tasks: ids are unique, every edge names a task, and there is no cycle.

use super::tasks::UnlinkedTask;
use crate::{
    reader::{
        de::Spanned,
        diagnostics::{Diagnostics, Place},
    },
    suggest::{Nearest, nearest},
};
use greenrail_types::{ids::TaskId, lookalike::quoted};
use std::collections::{HashMap, hash_map::Entry};

/// Searching for a similar id reads every id, so only the first few unknown ids get a suggestion.
const MAX_SUGGESTIONS: usize = 10;
/// Of a long cycle, a message shows this many tasks from each end.
const CYCLE_ENDS_SHOWN: usize = 10;

/// For each task, the positions of the tasks in the same list that it waits for.
pub(super) struct Edges(Vec<Vec<Spanned<usize>>>);

/// `exists_outside` says whether a task that is not in this list exists already, so that an edge may name it.
pub(super) fn check(
    tasks: &[UnlinkedTask],
    exists_outside: &dyn Fn(&TaskId) -> bool,
    diagnostics: &mut Diagnostics,
) -> Edges {
    let mut positions: HashMap<&str, usize> = HashMap::new();
    for (position, task) in tasks.iter().enumerate() {
        let Some(place) = task.id_place else { continue };
        match positions.entry(task.spec.id.as_str()) {
            Entry::Vacant(free) => {
                free.insert(position);
            }
            Entry::Occupied(taken) => {
                let first = tasks[*taken.get()].id_place.and_then(|place| diagnostics.line(place));
                let first = first.map(|line| format!(" (first on line {line})")).unwrap_or_default();
                diagnostics.add(place, format!("duplicate task id {}{first}; rename one", quoted(taken.key())));
            }
        }
    }
    let mut edges = Vec::with_capacity(tasks.len());
    let mut suggestions_left = MAX_SUGGESTIONS;
    for task in tasks {
        let mut inputs = Vec::new();
        for Spanned { place, value: target } in &task.inputs {
            match positions.get(target.as_str()) {
                _ if task.id_place.is_some() && target == task.spec.id.as_str() => {
                    diagnostics.add(*place, format!("{} depends on itself, which is a cycle; remove that", task.label));
                }
                Some(position) => inputs.push(Spanned { place: *place, value: *position }),
                None if exists_outside(&TaskId::new(target)) => {}
                None => {
                    let ids = tasks.iter().map(|other| other.spec.id.as_str());
                    let ids = ids.filter(|id| *id != task.spec.id.as_str());
                    let similar = if suggestions_left > 0 { nearest(target, ids) } else { None };
                    suggestions_left = suggestions_left.saturating_sub(1);
                    let hint = match similar {
                        Some(Nearest { word: meant, is_close: true }) => format!("did you mean {}?", quoted(meant)),
                        _ => "add that task, or remove the edge".to_owned(),
                    };
                    diagnostics
                        .add(*place, format!("{} names the unknown task {}; {hint}", task.label, quoted(target)));
                }
            }
        }
        inputs.sort_by_key(|input| input.value);
        inputs.dedup_by_key(|input| input.value);
        edges.push(inputs);
    }
    let edges = Edges(edges);
    edges.report_cycles(tasks, diagnostics);
    edges
}

impl Edges {
    /// Finds cycles by a depth-first search. It keeps its own stack, since recursion over a chain of 10,000 tasks could
    /// overflow.
    fn report_cycles(&self, tasks: &[UnlinkedTask], diagnostics: &mut Diagnostics) {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            NotYet,
            OnPath { depth: usize },
            Done,
        }

        let mut visits = vec![Visit::NotYet; self.0.len()];
        for start in 0..self.0.len() {
            if visits[start] != Visit::NotYet {
                continue;
            }
            visits[start] = Visit::OnPath { depth: 0 };
            let mut path = vec![(start, self.0[start].iter())];
            while let Some((task, inputs)) = path.last_mut() {
                let Some(&Spanned { place, value: input }) = inputs.next() else {
                    visits[*task] = Visit::Done;
                    path.pop();
                    continue;
                };
                match visits[input] {
                    Visit::NotYet => {
                        visits[input] = Visit::OnPath { depth: path.len() };
                        path.push((input, self.0[input].iter()));
                    }
                    Visit::OnPath { depth } if !diagnostics.is_full() => {
                        let cycle = path[depth..].iter().map(|(task, _)| *task).chain([input]);
                        report_cycle(cycle.map(|task| tasks[task].spec.id.as_str()).collect(), place, diagnostics);
                    }
                    Visit::OnPath { .. } | Visit::Done => {}
                }
            }
        }
    }

    /// For each task, whether `task` waits for it, however indirectly.
    pub(super) fn upstream_of(&self, task: usize) -> Vec<bool> {
        let mut reached = vec![false; self.0.len()];
        let mut frontier = vec![task];
        while let Some(task) = frontier.pop() {
            for input in &self.0[task] {
                if !reached[input.value] {
                    reached[input.value] = true;
                    frontier.push(input.value);
                }
            }
        }
        reached
    }
}

fn report_cycle(mut ids: Vec<&str>, place: Place, diagnostics: &mut Diagnostics) {
    if ids.len() > 2 * CYCLE_ENDS_SHOWN + 1 {
        ids.splice(CYCLE_ENDS_SHOWN..ids.len() - CYCLE_ENDS_SHOWN, ["…"]);
    }
    let path: Vec<_> = ids.into_iter().map(|id| greenrail_types::text::head(id, 100)).collect();
    diagnostics.add(place, format!("dependency cycle: {}; remove one of these edges", path.join(" -> ")));
}
