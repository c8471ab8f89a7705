//! Tests of the supervisor, the sandbox, the shell gate and masking, with real processes.

mod env;
mod fixture;
mod gate;
mod gate_fuzz;
mod mask;
mod output;
mod recovery;
mod sandbox;
mod supervisor;
