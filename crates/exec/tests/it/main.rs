mod env;
mod fixture;
mod gate;
mod gate_fuzz;
mod mask;
// These look at processes through /proc, and at Landlock.
#[cfg(target_os = "linux")]
mod output;
#[cfg(target_os = "linux")]
mod recovery;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod supervisor;
