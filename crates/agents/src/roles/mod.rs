//! Roles: the built-in ones, then the user's, then the repository's.

mod file;
#[cfg(test)]
mod tests;

use greenrail_input::{Problem, Problems, front_matter::MAX_FILE_BYTES, printable};
use greenrail_types::{
    ids::{RoleName, Tier, is_valid_id},
    role::{Access, Filesystem, McpServer, Role, Roles},
};
use serde::Serialize;
use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

/// Where a user's roles are, from `$XDG_CONFIG_HOME`.
pub const USER_DIR: &str = "greenrail/roles";
/// Where a repository's roles are, from its root.
pub const REPO_DIR: &str = ".greenrail/roles";

const BUILT_IN: [(&str, &str); 6] = [
    ("scout", include_str!("../roles/scout.md")),
    ("planner", include_str!("../roles/planner.md")),
    ("implementer", include_str!("../roles/implementer.md")),
    ("tester", include_str!("../roles/tester.md")),
    ("reviewer", include_str!("../roles/reviewer.md")),
    ("browser", include_str!("../roles/browser.md")),
];

#[derive(Clone, Debug, PartialEq)]
pub struct LoadedRoles {
    pub roles: Roles,
    /// Unless this is empty, `roles` must not be used before the user has trusted it.
    pub sensitive: Vec<SensitiveRole>,
}

/// What one of the repository's roles may bring only with trust: code for an agent to run, and tiers off the ladder.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SensitiveRole {
    pub role: RoleName,
    pub extensions: Vec<String>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// No run climbs to these by itself, so their models may be ones that the cap cannot price.
    pub tiers: Vec<Tier>,
    /// The role's tier without the repository's file.
    pub own_tier: Tier,
}

pub fn built_in() -> Roles {
    let role = |(name, text): (&str, &str)| {
        let mut role = blank(name.into());
        let faults = file::apply(text, &mut role);
        debug_assert!(faults.is_empty(), "{name}: {faults:?}");
        (role.name.clone(), role)
    };
    BUILT_IN.into_iter().map(role).collect()
}

/// Lays the `*.md` files of two folders ([`USER_DIR`] and [`REPO_DIR`]) over the built-in roles. Either may be absent.
pub fn load(user_dir: Option<&Path>, repo_dir: Option<&Path>) -> Result<LoadedRoles, Problems> {
    let mut roles = built_in();
    let mut problems = Vec::new();
    if let Some(dir) = user_dir {
        lay_over(dir, &mut roles, &mut problems);
    }
    let own = roles.clone();
    if let Some(dir) = repo_dir {
        lay_over(dir, &mut roles, &mut problems);
    }
    let sensitive = roles.values().filter_map(|role| brought(role, own.get(&role.name))).collect();
    if problems.is_empty() { Ok(LoadedRoles { roles, sensitive }) } else { Err(Problems(problems)) }
}

/// What `role` has and the user's `own` role of that name does not.
fn brought(role: &Role, own: Option<&Role>) -> Option<SensitiveRole> {
    let mut extensions = role.extensions.clone();
    let mut mcp_servers = role.mcp_servers.clone();
    let mut tiers: Vec<_> = [&role.tier].into_iter().chain(&role.ladder).cloned().collect();
    tiers.retain(|tier| ![Tier::fast(), Tier::balanced(), Tier::frontier()].contains(tier));
    tiers.dedup();
    if let Some(own) = own {
        extensions.retain(|extension| !own.extensions.contains(extension));
        mcp_servers.retain(|name, server| own.mcp_servers.get(name) != Some(server));
        tiers.retain(|tier| own.tier != *tier && !own.ladder.contains(tier));
    }
    let own_tier = own.map_or_else(Tier::balanced, |own| own.tier.clone());
    let is_harmless = extensions.is_empty() && mcp_servers.is_empty() && tiers.is_empty();
    (!is_harmless).then(|| SensitiveRole { role: role.name.clone(), extensions, mcp_servers, tiers, own_tier })
}

fn lay_over(dir: &Path, roles: &mut Roles, problems: &mut Vec<Problem>) {
    let files = role_files(dir).unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            problems.push(problem(dir, None, &format!("cannot list roles: {error}; check the folder's permissions")));
        }
        Vec::new()
    });
    for path in files {
        match read(&path) {
            Ok((name, text)) => {
                let role = roles.entry(name.clone()).or_insert_with(|| blank(name));
                problems
                    .extend(file::apply(&text, role).into_iter().map(|it| problem(&path, Some(it.line), &it.message)));
            }
            Err(message) => problems.push(problem(&path, None, &message)),
        }
    }
}

fn problem(file: &Path, line: Option<usize>, message: &str) -> Problem {
    Problem { file: printable(&file.to_string_lossy()), line, message: printable(message) }
}

/// The files of a folder that are roles, in order.
pub fn role_files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.ends_with(".md") && !name.starts_with('.') && name != "readme.md" {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

fn read(path: &Path) -> Result<(RoleName, String), String> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    if !is_valid_id(&name) {
        return Err("a role is named after its file; rename it with lower-case letters, digits and hyphens".into());
    }
    let unreadable = |error| format!("cannot be read: {error}; check its permissions");
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES as u64 {
        return Err(format!("a role must be an ordinary file of at most {} KiB", MAX_FILE_BYTES >> 10));
    }
    let bytes = fs::read(path).map_err(unreadable)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok((RoleName::new(name), text.into_owned())),
        (_, encoding, true) => Err(format!("is not valid {}; save it as UTF-8", encoding.name())),
    }
}

/// What a new role inherits: it can read, and no more.
fn blank(name: RoleName) -> Role {
    Role {
        name,
        description: String::new(),
        tier: Tier::balanced(),
        effort: None,
        ladder: Vec::new(),
        access: Access { filesystem: Filesystem::Read, shell: false, git: false, network: false },
        tools: None,
        skills: Vec::new(),
        extensions: Vec::new(),
        mcp_servers: BTreeMap::new(),
        instructions: String::new(),
    }
}
