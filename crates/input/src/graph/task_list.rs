//! Turns the `tasks.md` of spec-kit or Kiro into a graph.
//!
//! Its tasks run in their order. Neighbours in one section that are marked `[P]` or `(P)` run side by side, and so do
//! the tasks of one of Kiro's waves.

use crate::markdown_list::{self, Item, Mark};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::LazyLock,
};

/// spec-kit's `T012` and the `TXXX` of its template, or Kiro's `2.` and `2.1`.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\[P\] )?[*\[]*(T\d+[a-z]?|TX+|\d+(?:\.\d+)*)[.:]?[*\]]*:?\s").expect("a valid pattern")
});
static DEPENDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)depends(?: on)?:?((?:[\s,&]|and|T?\d+(?:\.\d+)*)+)").expect("a valid pattern"));
static WAVES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s)```json\s*(\{\s*"waves".*?)```"#).expect("a valid pattern"));

/// Both tools put tests before the code that makes them pass, and greenrail takes no red change.
const ABOUT_RED_TESTS: &str = "The checks must pass after each task. If your tests need the work of a later task to \
    pass, do as much of that as they need. Leave the boxes of the list as they are.";

struct Task<'a> {
    number: String,
    item: &'a Item,
    /// The task that it is a part of.
    whole: Option<&'a Item>,
}

impl Task<'_> {
    fn id(&self) -> String {
        let number = self.number.to_lowercase().replace('.', "-");
        if number.starts_with('t') { number } else { format!("task-{number}") }
    }

    fn is_parallel(&self) -> bool {
        self.item.text.contains("[P]") || self.item.text.contains("(P)")
    }

    fn title(&self) -> String {
        NUMBER.replace(&self.item.text, "").replace("[P] ", "").replace("(P) ", "")
    }

    fn requirements(&self) -> String {
        let whole = self.whole.map(|whole| format!("It is part of: {}\n{}", whole.text, whole.details));
        let section = (!self.item.heading.is_empty()).then(|| format!("It stands under: {}", self.item.heading));
        let parts = [Some(self.item.text.clone()), Some(self.item.details.clone()), whole, section];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }
}

fn number_of(item: &Item) -> Option<String> {
    Some(NUMBER.captures(&item.text)?[1].to_owned())
}

/// Whether a file is a list of one of the two tools, and not just any list with numbers.
pub fn is_task_list(name: &str, markdown: &str) -> bool {
    let items = markdown_list::items(markdown);
    let boxes: Vec<_> = items.iter().filter(|item| item.mark != Mark::NoBox).collect();
    let numbers: Vec<_> = boxes.iter().filter_map(|item| number_of(item)).collect();
    let has_their_marks = numbers.iter().all(|number| number.starts_with('T')) || markdown.contains("_Requirements:");
    let has_their_name = Path::new(name).file_name().is_some_and(|name| name.eq_ignore_ascii_case("tasks.md"));
    numbers.len() * 2 > boxes.len() && (has_their_name || has_their_marks)
}

/// The open tasks. One that has numbered parts stands only for those.
fn open_tasks(items: &[Item]) -> Vec<Task<'_>> {
    let boxes = || items.iter().filter(|item| item.mark != Mark::NoBox);
    let has_numbers = boxes().any(|item| number_of(item).is_some());
    let numbered: Vec<_> = if has_numbers {
        let distinct = |number: String, index| if number.starts_with("TX") { format!("TX{index}") } else { number };
        boxes()
            .zip(1..)
            .filter_map(|(item, index): (_, usize)| Some((distinct(number_of(item)?, index), item)))
            .collect()
    } else {
        (1..).map(|number: usize| number.to_string()).zip(boxes()).collect()
    };
    let by_number: HashMap<_, _> = numbered.iter().map(|(number, item)| (number.as_str(), *item)).collect();
    let whole_of = |number: &'_ str| number.rsplit_once('.').map(|(whole, _)| whole.to_owned());
    let wholes: HashSet<_> = numbered.iter().filter_map(|(number, _)| whole_of(number)).collect();
    let leaves = numbered
        .iter()
        .filter(|(number, item)| matches!(item.mark, Mark::Open | Mark::Dashed) && !wholes.contains(number));
    let tasks = leaves.map(|(number, item)| Task {
        whole: whole_of(number).and_then(|whole| by_number.get(whole.as_str()).copied()),
        number: number.clone(),
        item,
    });
    tasks.filter(|task| task.whole.is_none_or(|whole| whole.mark != Mark::Optional)).collect()
}

/// For each number, its wave in the dependency graph that Kiro may add.
fn waves(markdown: &str) -> HashMap<String, usize> {
    #[derive(Default, Deserialize)]
    struct Waves {
        waves: Vec<Wave>,
    }
    #[derive(Deserialize)]
    struct Wave {
        tasks: Vec<String>,
    }
    let found = WAVES.captures(markdown).and_then(|found| serde_json::from_str::<Waves>(&found[1]).ok());
    let waves = found.unwrap_or_default().waves.into_iter().enumerate();
    waves.flat_map(|(index, wave)| wave.tasks.into_iter().map(move |number| (number, index))).collect()
}

/// The tasks in groups that follow each other.
fn groups<'a>(mut tasks: Vec<Task<'a>>, waves: &HashMap<String, usize>) -> Vec<Vec<Task<'a>>> {
    // A task that no wave names, such as a checkpoint, comes after all that stand above it.
    let mut latest = 0;
    let mut place_of = |task: &Task| {
        let wave = waves.get(&task.number).copied();
        latest = latest.max(wave.unwrap_or(0));
        (wave.unwrap_or(latest), wave.is_none())
    };
    let places: HashMap<_, _> = tasks.iter().map(|task| (task.number.clone(), place_of(task))).collect();
    tasks.sort_by_key(|task| places[&task.number]);
    let goes_beside = |one: &Task, other: &Task| match (waves.get(&one.number), waves.get(&other.number)) {
        (None, None) => {
            one.is_parallel()
                && other.is_parallel()
                && one.item.section == other.item.section
                && one.whole == other.whole
        }
        (wave, other) => wave == other,
    };
    let mut groups: Vec<Vec<Task>> = Vec::new();
    for task in tasks {
        match groups.last_mut().filter(|group| goes_beside(&group[0], &task)) {
            Some(group) => group.push(task),
            None => groups.push(vec![task]),
        }
    }
    groups
}

/// What a graph file with the list's open tasks would hold. `sources` are the paths of the list and of the documents
/// beside it. `None` if no task is open.
pub fn as_graph(markdown: &str, sources: &[String]) -> Option<Value> {
    let items = markdown_list::items(markdown);
    let mut tasks = Vec::new();
    let mut before: Vec<String> = Vec::new();
    for group in groups(open_tasks(&items), &waves(markdown)) {
        for (index, task) in group.iter().enumerate() {
            // Whatever else a task names is done already, or comes in an earlier group.
            let text = format!("{}\n{}", task.item.text, task.item.details);
            let lists = DEPENDS.captures_iter(&text).map(|found| found.extract::<1>().1[0]);
            let named: Vec<_> = lists.flat_map(|list| list.split([' ', ',', '&', '\n'])).collect();
            let beside = group[..index].iter().filter(|other| named.contains(&other.number.as_str()));
            let depends_on: Vec<_> = before.iter().cloned().chain(beside.map(Task::id)).collect();
            tasks.push(json!({
                "id": task.id(),
                "requirements": task.requirements(),
                "deliverable": task.title(),
                "depends_on": depends_on,
            }));
        }
        before = group.iter().map(Task::id).collect();
    }
    let title = markdown.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or("Do the tasks of the list");
    let title = title.trim_start_matches("Tasks: ").trim_start_matches("Implementation Plan: ");
    let goal =
        format!("{title}\n\nThe tasks and their specification are in: {}\n\n{ABOUT_RED_TESTS}", sources.join(", "));
    (!tasks.is_empty()).then(|| json!({ "goal": goal, "tasks": tasks }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edges(markdown: &str) -> Vec<String> {
        let graph = as_graph(markdown, &[]).unwrap();
        let line = |task: &Value| format!("{} {}", task["id"], task["depends_on"]).replace('"', "");
        graph["tasks"].as_array().unwrap().iter().map(line).collect()
    }

    #[test]
    fn spec_kits_marks_join_neighbours_of_one_phase() {
        let list = "# Tasks: Shop\n## Phase 1\n- [x] T001 Done\n- [ ] T002 Set up\n- [ ] T003 [P] A\n- [ ] T004 [P] [US1] B\n\
            - [ ] T005 [P] C (depends on T001, T004)\n## Phase 2\n- [ ] T006 [P] D\n- [ ] T007 E\n## Checklist\n- [ ] Reviewed";
        assert!(is_task_list("plan.md", list));
        let wanted =
            ["t002 []", "t003 [t002]", "t004 [t002]", "t005 [t002,t004]", "t006 [t003,t004,t005]", "t007 [t006]"];
        assert_eq!(edges(list), wanted);
    }

    #[test]
    fn kiros_parts_stand_for_their_task_and_its_waves_give_the_order() {
        let list = "- [ ] 1. Set up\n  - _Requirements: 1.1_\n- [-] 2. Models\n  - [ ] 2.1 A\n  - [ ]* 2.2 Optional\n\
            - [ ] 2.3 B\n- [ ] 3. Checkpoint\n";
        assert!(is_task_list("a/tasks.md", list) && !is_task_list("TODO.md", "- [ ] 1. One\n- [ ] 2. Two"));
        assert_eq!(edges(list), ["task-1 []", "task-2-1 [task-1]", "task-2-3 [task-2-1]", "task-3 [task-2-3]"]);
        let waves = r#"{"waves": [{"id": 0, "tasks": ["1", "2.3"]}, {"id": 1, "tasks": ["2.1"]}]}"#;
        let wanted = ["task-1 []", "task-2-3 []", "task-2-1 [task-1,task-2-3]", "task-3 [task-2-1]"];
        assert_eq!(edges(&format!("{list}\n```json\n{waves}\n```\n")), wanted);
    }
}
