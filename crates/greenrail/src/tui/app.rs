//! The state of the full-screen view, and how keys and messages from the background threads change it.

use super::{
    background::{Background, Message},
    dialog::{Dialog, DialogOutcome},
    keys::{self, Motion},
    pane::{Pane, Selection, Size},
    tab::Tab,
};
use crate::{
    document::{Row, Style},
    exit::Exit,
    pages::watch::{Node, graph},
};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use greenrail_core::approval::Approval;
use greenrail_engine::Service;
use greenrail_types::ids::{RunId, TaskId};
use greenrail_view::{Action, Live, RunView, TaskView};

/// What the event loop does after a message.
pub(super) enum Flow {
    Stay,
    Suspend,
    Leave(Exit),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Focus {
    Runs,
    Tasks,
    Pane,
}

pub(super) struct App {
    service: Service,
    pub background: Background,
    pub runs: Vec<RunView>,
    /// The selected run.
    pub run: Option<RunId>,
    /// The details of `run`, once they have been read.
    pub live: Option<Box<Live>>,
    pub graph: Vec<Node>,
    /// The selected task, or `None` when the whole run is selected.
    task: Option<String>,
    pub focus: Focus,
    pub pane: Pane,
    pub dialog: Option<Dialog>,
    /// A message in the footer. It stays until the next key is pressed.
    pub notice: Option<Row>,
    /// The size that the pane had in the last frame.
    pub pane_size: Size,
}

impl App {
    pub(super) fn new(service: Service, background: Background, runs: Vec<RunView>, run: Option<RunId>) -> Self {
        let mut app = Self {
            service,
            background,
            focus: if runs.is_empty() { Focus::Runs } else { Focus::Tasks },
            runs,
            run: None,
            live: None,
            graph: Vec::new(),
            task: None,
            pane: Pane::new(Tab::Overview),
            dialog: None,
            notice: None,
            pane_size: Size { columns: 80, rows: 24 },
        };
        app.choose_run(run);
        app
    }

    pub(super) fn run_index(&self) -> Option<usize> {
        self.runs.iter().position(|run| Some(run.id.as_str()) == self.run.as_ref().map(RunId::as_str))
    }

    /// The position of the selection in the list of tasks. Position 0 is "the whole run", and the tasks follow it.
    pub(super) fn task_index(&self) -> usize {
        let (Some(live), Some(id)) = (&self.live, &self.task) else { return 0 };
        self.graph.iter().position(|node| live.report.run.tasks[node.index].id == *id).map_or(0, |at| at + 1)
    }

    /// The pane, and the selected run or task that it shows.
    pub(super) fn pane(&mut self) -> (&mut Pane, Option<Selection<'_>>) {
        let selection = self.live.as_deref().zip(self.run.as_ref()).map(|(live, id)| {
            let task = live.report.run.tasks.iter().find(|task| Some(&task.id) == self.task.as_ref());
            Selection { service: &self.service, id, live, task }
        });
        (&mut self.pane, selection)
    }

    /// Selects a run. `None` selects the latest.
    fn choose_run(&mut self, run: Option<RunId>) {
        let latest = self.runs.iter().find(|run| !run.was_only_a_plan()).or(self.runs.first());
        let run = run.or_else(|| latest.map(|run| RunId::new(&run.id)));
        if run != self.run {
            if let Some(id) = &run {
                self.background.follow(id.clone());
            }
            self.run = run;
            self.live = None;
            self.task = None;
            self.graph = Vec::new();
            self.pane = Pane::new(self.pane.tab);
        }
    }

    pub(super) fn handle(&mut self, message: Message) -> Flow {
        let error_notice = |error: greenrail_engine::Error| Some(Row::of(Style::Bad.on(error.to_string())));
        if matches!(message, Message::ActionFinished(..)) {
            self.background.pending_actions -= 1;
        }
        match message {
            Message::Input(Event::Key(key)) => {
                let flow = self.press(key);
                // Lay the pane out now. The next key may come before the next frame, and must act on what that frame
                // would show.
                if self.focus == Focus::Pane {
                    let size = self.pane_size;
                    let (pane, selection) = self.pane();
                    pane.view(selection, size);
                }
                return flow;
            }
            Message::Input(Event::Paste(text)) => {
                if let Some(Dialog { input: Some(input), .. }) = &mut self.dialog {
                    input.paste(&text);
                }
            }
            Message::Stop => return Flow::Leave(Exit::Interrupted),
            Message::Runs(Ok(runs)) => {
                self.runs = runs;
                if self.run_index().is_none() {
                    self.choose_run(None);
                }
            }
            Message::Run(id, _) if Some(&id) != self.run.as_ref() => {}
            Message::Run(_, Ok(live)) => {
                self.graph = graph(&live.report.run.tasks);
                self.live = Some(live);
            }
            Message::Runs(Err(error)) | Message::Run(_, Err(error)) | Message::Previewed(_, Err(error)) => {
                self.notice = error_notice(error);
            }
            // The user may have moved on meanwhile, and a key that was meant for something else must approve nothing.
            Message::Previewed(dialog, _) if self.notice.is_none() || Some(&dialog.run) != self.run.as_ref() => {}
            Message::Previewed(mut dialog, Ok(plan)) => {
                dialog.show_publication(&plan);
                self.dialog.get_or_insert(*dialog);
                self.notice = None;
            }
            Message::ActionFinished(dialog, Ok(())) => {
                self.notice = Some(Row::of(Style::Good.on(format!("Sent: {}", dialog.title.trim_end_matches('?')))));
            }
            // Open the dialog again with what was typed, so that the user can fix it or copy it.
            Message::ActionFinished(mut dialog, Err(error)) if dialog.input.is_some() && self.dialog.is_none() => {
                dialog.refusal = Some(error.to_string());
                dialog.top = 0;
                self.dialog = Some(*dialog);
                self.notice = None;
            }
            Message::ActionFinished(_, Err(error)) => self.notice = error_notice(error),
            Message::Input(_) => {}
        }
        Flow::Stay
    }

    fn press(&mut self, key: KeyEvent) -> Flow {
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        self.notice = None;
        if is_control && key.code == KeyCode::Char('z') {
            return Flow::Suspend;
        }
        if let Some(dialog) = self.dialog.take() {
            self.press_in_dialog(dialog, key);
        } else if let Some(motion) = Motion::of(key, self.pane_size.rows) {
            self.navigate(motion);
        } else {
            match (key.code, is_control) {
                (KeyCode::Char('c'), true) => return Flow::Leave(Exit::Interrupted),
                (KeyCode::Char('q'), false) => return Flow::Leave(Exit::Done),
                (code, false) => self.command(code),
                (_, true) => {}
            }
        }
        Flow::Stay
    }

    fn press_in_dialog(&mut self, mut dialog: Dialog, key: KeyEvent) {
        match dialog.press(key) {
            DialogOutcome::Cancel => {}
            DialogOutcome::Submit(input) => {
                self.notice = Some(Row::of(Style::Faint.on("Sending…")));
                self.background.perform(dialog, *input);
            }
            DialogOutcome::StillOpen => {
                // While a yes or no is asked for, the user can still scroll the plan or the diff that it is about.
                if !dialog.scrolls() {
                    if let Some(motion) = Motion::of(key, self.pane_size.rows) {
                        self.pane.navigate(motion);
                    }
                    self.step(key.code);
                }
                self.dialog = Some(dialog);
            }
        }
    }

    fn navigate(&mut self, motion: Motion) {
        match self.focus {
            Focus::Runs => {
                let index = motion.apply(self.run_index().unwrap_or(0), self.runs.len().saturating_sub(1));
                self.choose_run(self.runs.get(index).map(|run| RunId::new(&run.id)));
            }
            Focus::Tasks => {
                let index = motion.apply(self.task_index(), self.graph.len()).checked_sub(1);
                let task = index.zip(self.live.as_ref()).map(|(at, live)| &live.report.run.tasks[self.graph[at].index]);
                self.choose_task(task.map(|task| task.id.clone()));
            }
            Focus::Pane => self.pane.navigate(motion),
        }
    }

    fn choose_task(&mut self, task: Option<String>) {
        if task != self.task {
            self.task = task;
            self.pane = Pane::new(self.pane.tab);
        }
    }

    fn show(&mut self, tab: Tab) {
        if tab != self.pane.tab {
            self.pane = Pane::new(tab);
        }
        self.focus = Focus::Pane;
    }

    /// Handles `[` and `]`, which go to the previous or the next job or file.
    fn step(&mut self, key: KeyCode) {
        if let (KeyCode::Char(key @ ('[' | ']')), (pane, Some(selection))) = (key, self.pane()) {
            pane.step(if key == '[' { -1 } else { 1 }, selection);
        }
    }

    /// Handles a key that changes the focus, opens a tab, or starts an action.
    fn command(&mut self, key: KeyCode) {
        use KeyCode::{BackTab, Char, Enter, Esc, Left, Right};
        match (key, self.focus) {
            (Esc | Char('?'), _) if self.pane.tab == Tab::Help => {
                self.pane = Pane::new(Tab::Overview);
                self.focus = Focus::Tasks;
            }
            (Char('?'), _) => self.show(Tab::Help),
            (KeyCode::Tab, Focus::Pane) | (Esc | Left | BackTab | Char('h'), Focus::Tasks) => self.focus = Focus::Runs,
            (Enter | Right | KeyCode::Tab | Char('l'), Focus::Runs) => self.focus = Focus::Tasks,
            (Esc | Left | BackTab | Char('h'), Focus::Pane) => self.focus = Focus::Tasks,
            (BackTab, Focus::Runs) | (Enter | Right | KeyCode::Tab | Char('l'), _) => self.focus = Focus::Pane,
            (Char('[' | ']'), _) => self.step(key),
            (Char(pressed), _) => match keys::TABS.iter().find(|(key, ..)| *key == pressed) {
                Some((.., tab)) => self.show(*tab),
                None => self.open_dialog(pressed),
            },
            _ => {}
        }
    }

    /// What can be done to the selected task, and then to its run. With no task selected, `r` retries the first that failed.
    pub(super) fn actions(&self) -> Vec<Action> {
        let Some(live) = &self.live else { return Vec::new() };
        let tasks = &live.report.run.tasks;
        let of_task = tasks.iter().filter(|task| Some(&task.id) == self.task.as_ref()).flat_map(TaskView::actions);
        let retry = tasks.iter().flat_map(TaskView::actions).find(|action| matches!(action, Action::Retry { .. }));
        of_task.chain(retry).chain(live.actions.iter().cloned()).collect()
    }

    /// Opens the dialog for the action that has this key. If the run offers several, the one for the selected task is
    /// preferred.
    fn open_dialog(&mut self, pressed: char) {
        let (Some(live), Some(name)) = (&self.live, keys::action_name(pressed)) else { return };
        let run = &live.report.run;
        let task = self.task.as_deref().map(TaskId::new);
        let is_chosen = |action: &&Action| match action {
            Action::Answer { decision } => {
                run.waiting.iter().any(|wait| wait.id == *decision && wait.tasks.first() == task.as_ref())
            }
            _ => false,
        };
        let actions = self.actions();
        let mut offers = actions.iter().filter(|action| keys::of(action).0 == pressed);
        let action = match offers.clone().find(is_chosen).or_else(|| offers.next()) {
            Some(Action::Followup { .. }) => Action::Followup { task },
            Some(action) => action.clone(),
            None => {
                self.notice = Some(Row::of(Style::Warning.on(format!("{} offers no \"{name}\" now.", run.id))));
                return;
            }
        };
        // Show what the user is about to approve or land.
        let tab_to_review = match action {
            Action::Approve { approval: Approval::Plan, .. } => Some(Tab::Plan),
            Action::Approve { .. } | Action::Land { partial: false, .. } => Some(Tab::Diff),
            _ => None,
        };
        let line = if self.focus == Focus::Pane { self.pane.code_line() } else { None };
        let dialog = Dialog::new(live, action, line);
        if let Action::Publish { .. } = dialog.action {
            self.notice = Some(Row::of(Style::Faint.on("Finding out what would be sent…")));
            return self.background.preview_publication(dialog);
        }
        self.dialog = Some(dialog);
        if let Some(tab) = tab_to_review {
            self.choose_task(None);
            self.show(tab);
        }
    }
}
