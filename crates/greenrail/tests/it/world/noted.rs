//! Finds a script's process from outside its sandbox.

use super::{World, text};
use rustix::process::{Pid, test_kill_process};
use std::{fs, path::Path};

impl World {
    /// The ids of the processes that have called `note_process FILE`, and are still there.
    #[track_caller]
    pub(crate) fn noted_processes(&self, file: &str) -> Vec<i32> {
        let notes = fs::read_to_string(self.shared.join(file)).unwrap();
        let notes = notes.lines().map(|line| line.split_once(' ').unwrap());
        notes.filter_map(|(id, namespace)| self.find_process(id, namespace)).collect()
    }

    fn find_process(&self, own_id: &str, namespace: &str) -> Option<i32> {
        if namespace.is_empty() {
            return own_id.parse().ok().filter(|id| Pid::from_raw(*id).is_some_and(|id| test_kill_process(id).is_ok()));
        }
        // The number of a namespace is used again, so the process must also belong to this world.
        let variable = format!("SHARED={}\0", text(&self.shared));
        greenrail_os::process_ids().unwrap().into_iter().find(|id| {
            let read = |file: &str| fs::read_to_string(format!("/proc/{id}/{file}")).unwrap_or_default();
            fs::read_link(format!("/proc/{id}/ns/pid")).is_ok_and(|it| it == Path::new(namespace))
                && read("status")
                    .lines()
                    .any(|line| line.starts_with("NSpid:") && line.ends_with(&format!("\t{own_id}")))
                && read("environ").contains(&variable)
        })
    }
}
