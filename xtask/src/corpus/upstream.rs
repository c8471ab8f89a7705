//! A project's repository, and its change as patches, made from the fetched packages.

use super::list::{Change, Fault, Member, Patch, Project};
use crate::{
    process::{self, cargo, command},
    replay::{Package, git},
};
use anyhow::{Context, Result, bail, ensure};
use greenrail_testkit::{Registry, debian};
use std::{
    fs,
    path::{Path, PathBuf},
};

pub(super) struct Upstream {
    /// Its branch `main` has one commit, the base.
    pub(super) repository: PathBuf,
    pub(super) base_commit: String,
    /// The tree that the change gives.
    pub(super) changed_tree: String,
    pub(super) good_patch: PathBuf,
    /// The whole change with one fault in it, for each fault.
    pub(super) faulty_patches: Vec<PathBuf>,
}

pub(super) fn build(project: &Project, dir: &Path) -> Result<Upstream> {
    let repository = dir.join("upstream");
    copy_files(&project.base.fetch()?, &repository)?;
    git(&repository, &["init", "--quiet", "--initial-branch=main"])?;
    if let Change::DebianPatch { builds_on, .. } = &project.change {
        builds_on.iter().try_for_each(|patch| apply(&repository, &project.base, patch))?;
    }
    // Upstream may track a file that it also ignores.
    git(&repository, &["add", "--all", "--force"])?;
    replace_crates(&repository, &project.base_crates)?;
    git(&repository, &["add", "--all", "--force"])?;
    git(&repository, &["commit", "--quiet", "--message=Import the release"])?;
    let base_commit = git(&repository, &["rev-parse", "HEAD"])?;

    match &project.change {
        Change::Release(release) => {
            git(&repository, &["rm", "-r", "--quiet", "."])?;
            copy_files(&release.fetch()?, &repository)?;
        }
        Change::Crates(members) => replace_crates(&repository, members)?,
        Change::DebianPatch { patch, .. } => apply(&repository, &project.base, patch)?,
    }
    // A file that the base tracks stays tracked, even if it is ignored.
    git(&repository, &["reset", "--quiet"])?;
    let good_patch = write_patch(&repository, dir.join("good.patch"))?;
    let changed_tree = git(&repository, &["write-tree"])?;

    let mut faulty_patches = Vec::new();
    for (index, fault) in project.faults.iter().enumerate() {
        put_in(&repository, fault)?;
        faulty_patches.push(write_patch(&repository, dir.join(format!("faulty-{}.patch", index + 1)))?);
        git(&repository, &["read-tree", "--reset", "-u", &changed_tree])?;
    }
    Ok(Upstream { repository, base_commit, changed_tree, good_patch, faulty_patches })
}

fn copy_files(from: &Path, to: &Path) -> Result<()> {
    process::read(command("cp").arg("-RT").arg(from).arg(to)).map(drop)
}

/// Replaces the workspace's crates, and undoes what `cargo package` did to each.
fn replace_crates(repository: &Path, members: &[Member]) -> Result<()> {
    for member in members {
        let folder = repository.join(&member.folder);
        let nested = git(&folder, &["ls-files", "*/Cargo.toml"])?;
        let spared: Vec<_> = nested.lines().map(|file| format!(":!{}", file.trim_end_matches("Cargo.toml"))).collect();
        let mut remove = vec!["rm", "-r", "--force", "--quiet", ".", ":!Cargo.lock"];
        remove.extend(spared.iter().map(String::as_str));
        git(&folder, &remove)?;

        fs::create_dir_all(&folder)?;
        for file in fs::read_dir(member.release.fetch()?)? {
            let file = file?;
            match file.file_name().to_str() {
                Some(".cargo_vcs_info.json" | "Cargo.lock" | "Cargo.toml") => {}
                Some("Cargo.toml.orig") => copy_files(&file.path(), &folder.join("Cargo.toml"))?,
                _ => copy_files(&file.path(), &folder.join(file.file_name()))?,
            }
        }
    }
    if !members.is_empty() && repository.join("Cargo.lock").exists() {
        process::read(cargo().current_dir(repository).args(["update", "--workspace", "--quiet"]))?;
    }
    Ok(())
}

fn apply(repository: &Path, package: &Package, patch: &Patch) -> Result<()> {
    let Registry::Debian(suite) = package.registry() else { bail!("{} is not from Debian", package.name) };
    let file = debian::patch(suite, &package.name, &patch.name, &patch.sha256)?;
    git(repository, &["apply", "--whitespace=nowarn", &file.to_string_lossy()]).map(drop)
}

fn put_in(repository: &Path, fault: &Fault) -> Result<()> {
    let file = repository.join(&fault.file);
    let text = fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(text.contains(&fault.find), "{} does not contain `{}`", file.display(), fault.find);
    Ok(fs::write(file, text.replacen(&fault.find, &fault.replace, 1))?)
}

/// Writes the difference between the base and the files as they are now.
fn write_patch(repository: &Path, file: PathBuf) -> Result<PathBuf> {
    git(repository, &["add", "--all"])?;
    git(repository, &["diff", "--cached", "--binary", &format!("--output={}", file.display())])?;
    Ok(file)
}
