//! Writes what was inferred as a `greenrail.toml` that a person can read and edit.

use super::inferred::Inferred;
use greenrail_input::check_options;
use greenrail_types::{
    check::{Argv, WorkspaceCommand},
    text,
};
use std::collections::BTreeMap;

impl Inferred {
    /// The `[[checks]]` and `[workspace]` tables, with comments.
    pub fn to_toml(&self) -> String {
        let mut lines: Vec<String> = self.notes.iter().map(|note| format!("# {}", text::headline(note, 200))).collect();
        lines.push("\n# Work counts as done only when every check passes. A command runs without a shell.".into());
        for check in &self.checks {
            lines.push(format!("[[checks]]\nname = {}\ncommand = {}", quoted(&check.name), command(&check.command)));
            let options = toml::Table::try_from(check_options(check)).unwrap_or_default();
            lines.extend(options.iter().map(|(key, value)| format!("{key} = {value}")));
            lines.push(String::new());
        }
        if self.checks.is_empty() {
            lines.push("# [[checks]]\n# name = \"test\"\n# command = [\"sh\", \"run-tests.sh\"]\n".into());
        }
        lines.push("[workspace]".into());
        if !self.setup.is_empty() {
            let commands: String = self.setup.iter().map(|setup| format!("    {},\n", setup_entry(setup))).collect();
            lines.push(format!("# Prepares a fresh copy of the tree.\nsetup = [\n{commands}]"));
        }
        for (comment, key, items) in [
            ("Set-up runs again when one of these changes.", "setup_inputs", &self.setup_inputs),
            ("Ignored paths that are reused from task to task.", "keep", &self.keep),
            (
                "Ignored files to copy from your checkout, if tests need them. Agents can read them.",
                "# copy",
                &self.copy_hints,
            ),
        ] {
            if !items.is_empty() {
                lines.push(format!("# {comment}\n{key} = {}", list(items)));
            }
        }
        if !self.env.is_empty() {
            lines.push(format!("# For agents, set-up and checks.\nenv = {}", table(&self.env)));
        }
        lines.join("\n") + "\n"
    }
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn list(items: &[String]) -> String {
    toml::Value::from(items.to_vec()).to_string()
}

fn command(command: &Argv) -> String {
    list(&command.0)
}

fn setup_entry(step: &WorkspaceCommand) -> String {
    match &step.cwd {
        Some(cwd) => format!("{{ command = {}, cwd = {} }}", command(&step.command), quoted(cwd)),
        None => command(&step.command),
    }
}

fn table(variables: &BTreeMap<String, String>) -> String {
    toml::Value::from(variables.clone()).to_string()
}
