//! The edges between tasks: that they lead somewhere, and never round in a circle.

use super::tasks::UnlinkedTask;
use crate::{
    reader::{
        de::Spanned,
        diagnostics::{Diagnostics, Place},
    },
    suggest::nearest,
};
use greenrail_types::{ids::TaskId, lookalike::quoted};
use std::collections::{HashMap, hash_map::Entry};

/// Looking for a near id reads every id, so only the first few problems get a suggestion.
const SUGGESTIONS: usize = 10;
const CYCLE_ENDS_SHOWN: usize = 10;

/// For each task, the tasks of the same list that it waits for.
pub(super) struct Edges(Vec<Vec<Spanned<usize>>>);

/// `outside` knows the tasks that are not in this list, and that an edge may still name.
pub(super) fn check(
    unlinked: &[UnlinkedTask],
    outside: &dyn Fn(&TaskId) -> bool,
    diagnostics: &mut Diagnostics,
) -> Edges {
    let mut positions: HashMap<&str, usize> = HashMap::new();
    for (position, draft) in unlinked.iter().enumerate() {
        let Some(place) = draft.id_place else { continue };
        match positions.entry(draft.spec.id.as_str()) {
            Entry::Vacant(free) => drop(free.insert(position)),
            Entry::Occupied(taken) => {
                let first = unlinked[*taken.get()].id_place.and_then(|place| diagnostics.line(place));
                let first = first.map(|line| format!(" (first on line {line})")).unwrap_or_default();
                diagnostics.add(place, format!("duplicate task id {}{first}; rename one", quoted(taken.key())));
            }
        }
    }
    let mut edges = Vec::with_capacity(unlinked.len());
    let mut suggestions = 0..SUGGESTIONS;
    for draft in unlinked {
        let mut inputs = Vec::new();
        for Spanned { place, value: target } in &draft.inputs {
            match positions.get(target.as_str()) {
                _ if draft.id_place.is_some() && target == draft.spec.id.as_str() => {
                    diagnostics
                        .add(*place, format!("{} depends on itself, which is a cycle; remove that", draft.label));
                }
                Some(position) => inputs.push(Spanned { place: *place, value: *position }),
                None if outside(&TaskId::new(target)) => {}
                None => {
                    let ids = unlinked.iter().map(|other| other.spec.id.as_str());
                    let ids = ids.filter(|id| *id != draft.spec.id.as_str());
                    let hint = match suggestions.next().and_then(|_| nearest(target, ids)) {
                        Some((meant, true)) => format!("did you mean {}?", quoted(meant)),
                        _ => "add that task, or remove the edge".to_owned(),
                    };
                    diagnostics
                        .add(*place, format!("{} names the unknown task {}; {hint}", draft.label, quoted(target)));
                }
            }
        }
        inputs.sort_by_key(|input| input.value);
        inputs.dedup_by_key(|input| input.value);
        edges.push(inputs);
    }
    let edges = Edges(edges);
    edges.report_cycles(unlinked, diagnostics);
    edges
}

impl Edges {
    /// A depth-first walk with a stack of its own, since a chain may be as long as the graph.
    fn report_cycles(&self, unlinked: &[UnlinkedTask], diagnostics: &mut Diagnostics) {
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
                        let tasks = path[depth..].iter().map(|(task, _)| *task).chain([input]);
                        report_cycle(tasks.map(|task| unlinked[task].spec.id.as_str()).collect(), place, diagnostics);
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
            let inputs = self.0[task].iter().map(|input| input.value);
            frontier.extend(inputs.filter(|input| !std::mem::replace(&mut reached[*input], true)));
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
