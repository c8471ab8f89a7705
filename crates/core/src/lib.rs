//! A run's state machine: its journal, its state, and the rules that choose what happens next.
//!
//! Nothing here does I/O, reads a clock or draws a random number. Nothing here writes a message for a person either:
//! the reasons for things are the values in [`cause`], and `greenrail-messages` puts them into words.
//!
//! What derives `Serialize` may be in a journal, which is a stored format. See [`run::FORMAT`] before you change it.

pub mod approval;
pub mod brief;
pub mod cause;
pub mod decisions;
pub mod evidence;
pub mod experience;
pub mod job;
pub mod planner;
pub mod proof;
pub mod result;
pub mod run;
mod task_text;
pub mod test_list;
pub mod turns;
pub mod user_review;
