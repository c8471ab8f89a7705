//! `install`, the skill, and the extension in the real pi. The assistants' model is a script, so this shows the plumbing
//! and nothing about how well a real model follows the skill or uses the tools.

mod install;
mod pi;
