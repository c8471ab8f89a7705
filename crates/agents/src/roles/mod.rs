//! Loads the roles. The built-in roles come first, the user's role files override them, and the repository's files
//! override both.

mod file;
#[cfg(test)]
mod tests;

use greenrail_input::{Problem, ProblemKind, Problems, front_matter::MAX_FILE_BYTES, printable};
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
    ("scout", include_str!("../../roles/scout.md")),
    ("planner", include_str!("../../roles/planner.md")),
    ("implementer", include_str!("../../roles/implementer.md")),
    ("tester", include_str!("../../roles/tester.md")),
    ("reviewer", include_str!("../../roles/reviewer.md")),
    ("browser", include_str!("../../roles/browser.md")),
];

#[derive(Clone, Debug, PartialEq)]
pub struct LoadedRoles {
    pub roles: Roles,
    /// What the repository's roles add that needs trust. Those parts of `roles` must not be used until the user has
    /// trusted them.
    pub sensitive: Vec<SensitiveRole>,
}

/// The parts of one of the repository's roles that need trust: code for an agent to run, and tiers other than the three
/// standard ones.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SensitiveRole {
    pub role: RoleName,
    pub extensions: Vec<String>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// A run never moves to such a tier by itself. So the user may have put models there whose price is unknown, and
    /// for which the cap would not hold.
    pub tiers: Vec<Tier>,
    /// The role's tier without the repository's file.
    pub own_tier: Tier,
}

pub fn built_in() -> Roles {
    let role = |(name, text): (&str, &str)| {
        let mut role = new_role(name.into());
        let errors = file::apply(text, &mut role);
        debug_assert!(errors.is_empty(), "{name}: {errors:?}");
        (role.name.clone(), role)
    };
    BUILT_IN.into_iter().map(role).collect()
}

/// Applies the `*.md` files of two folders ([`USER_DIR`] and [`REPO_DIR`]) to the built-in roles. Either may be absent.
pub fn load(user_dir: Option<&Path>, repo_dir: Option<&Path>) -> Result<LoadedRoles, Problems> {
    let mut roles = built_in();
    let mut problems = Vec::new();
    if let Some(dir) = user_dir {
        apply_folder(dir, &mut roles, &mut problems);
    }
    let own = roles.clone();
    if let Some(dir) = repo_dir {
        apply_folder(dir, &mut roles, &mut problems);
    }
    let sensitive = roles.values().filter_map(|role| needing_trust(role, own.get(&role.name))).collect();
    if problems.is_empty() { Ok(LoadedRoles { roles, sensitive }) } else { Err(Problems(problems)) }
}

/// The parts of `role` that need trust, and that the user's `own` role of that name does not have already.
fn needing_trust(role: &Role, own: Option<&Role>) -> Option<SensitiveRole> {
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

fn apply_folder(dir: &Path, roles: &mut Roles, problems: &mut Vec<Problem>) {
    let files = role_files(dir).unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            problems.push(problem(dir, None, &format!("cannot list roles: {error}; check the folder's permissions")));
        }
        Vec::new()
    });
    for path in files {
        match read(&path) {
            Ok((name, text)) => {
                let role = roles.entry(name.clone()).or_insert_with(|| new_role(name));
                problems.extend(
                    file::apply(&text, role).into_iter().map(|error| problem(&path, Some(error.line), &error.message)),
                );
            }
            Err(error) => problems.push(problem(&path, None, &error.to_string())),
        }
    }
}

fn problem(file: &Path, line: Option<usize>, message: &str) -> Problem {
    Problem { file: printable(&file.to_string_lossy()), line, message: printable(message), kind: ProblemKind::Mistake }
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

/// Why a role's file cannot be read at all.
#[derive(Debug, thiserror::Error)]
enum RoleFileError {
    #[error("a role is named after its file; rename it with lower-case letters, digits and hyphens")]
    InvalidName,
    #[error("cannot be read: {0}; check its permissions")]
    Unreadable(#[from] io::Error),
    #[error("a role must be an ordinary file of at most {} KiB", MAX_FILE_BYTES >> 10)]
    NotASmallFile,
    #[error("is not valid {encoding}; save it as UTF-8")]
    BadEncoding { encoding: &'static str },
}

fn read(path: &Path) -> Result<(RoleName, String), RoleFileError> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    if !is_valid_id(&name) {
        return Err(RoleFileError::InvalidName);
    }
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES as u64 {
        return Err(RoleFileError::NotASmallFile);
    }
    let bytes = fs::read(path)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok((RoleName::new(name), text.into_owned())),
        (_, encoding, true) => Err(RoleFileError::BadEncoding { encoding: encoding.name() }),
    }
}

/// The defaults of a new role: it may read files, and nothing else.
fn new_role(name: RoleName) -> Role {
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
