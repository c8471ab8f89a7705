//! Reads this process's environment variables, where tokens and the names of hosts come from.

/// The trimmed value of an environment variable. `None` if it is unset, blank or not UTF-8.
pub fn env_variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    let value = value.trim();
    if value.is_empty() { None } else { Some(value.to_owned()) }
}
