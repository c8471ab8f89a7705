//! Starts runs, and sends commands to them.

pub(crate) mod actions;
pub(crate) mod background;
pub(crate) mod choices;
pub(crate) mod holder;
pub(crate) mod land_together;
pub(crate) mod manual_fix;
pub(crate) mod pins;
pub(crate) mod plan_file;
pub(crate) mod prepare;
pub(crate) mod run_id;
pub(crate) mod session;
pub(crate) mod steer;
pub(crate) mod takeover;
pub(crate) mod work;
