//! Debian's source packages, from the mirror that this machine's apt uses. The machine's own apt state is not changed.

use crate::tools::{ensure_digest, fill_once, read, run};
use anyhow::{Context, Result};
use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(Clone, Copy, Debug)]
pub enum Suite {
    Bullseye,
    Bookworm,
    Trixie,
}

impl Suite {
    fn name(self) -> &'static str {
        match self {
            Self::Bullseye => "bullseye",
            Self::Bookworm => "bookworm",
            Self::Trixie => "trixie",
        }
    }
}

/// Returns the name of the upstream archive that it leaves in `dir`.
pub(crate) fn download_upstream(dir: &Path, suite: Suite, package: &str, version: &str) -> Result<String> {
    download(dir, suite, package, "--tar-only", &format!("{package}_{version}.orig.tar."))
}

/// One file of a package's `debian/patches`. Only that file is pinned, since Debian replaces the archive around it.
pub fn patch(suite: Suite, package: &str, name: &str, sha256: &str) -> Result<PathBuf> {
    let file = format!("debian/patches/{name}");
    let dir = fill_once(&format!("releases/{package}-{name}"), ".fetched", sha256, |dir| {
        let archive = download(dir, suite, package, "--diff-only", ".debian.tar.")?;
        run(dir, "tar", &["--no-same-owner", "-xf", &archive, &file])?;
        ensure_digest(dir, &file, sha256)
    })?;
    Ok(dir.join(file))
}

/// Downloads the files of a source package that apt's flag `only` chooses, and returns the name that contains `part`.
fn download(dir: &Path, suite: Suite, package: &str, only: &str, part: &str) -> Result<String> {
    let mirrors = read(dir, "apt-get", &["indextargets", "--format=$(REPO_URI)", "Origin: Debian", "Label: Debian"])?;
    let mirror = mirrors.lines().next().context("apt knows no Debian mirror; use Debian, and run `apt-get update`")?;
    let suite = suite.name();
    let source = format!("deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} {suite} main\n");
    let apt = fill_once(&format!("apt/{suite}"), "sources.list", &source, |apt| {
        Ok(fs::create_dir_all(apt.join("lists/partial"))?)
    })?;
    let apt = apt.display();
    let options = [
        format!("-oDir::Etc::SourceList={apt}/sources.list"),
        "-oDir::Etc::SourceParts=-".to_owned(),
        format!("-oDir::State::Lists={apt}/lists"),
        format!("-oDir::Cache={apt}"),
    ];
    let options = options.each_ref().map(String::as_str);
    let apt_get = |args: &[&str]| run(dir, "apt-get", &[&options, args].concat());
    apt_get(&["update"])?;
    apt_get(&["source", "--only-source", "--download-only", only, package])?;

    let mut names = fs::read_dir(dir)?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let archive = names.find(|name| name.contains(part) && !name.ends_with(".asc"));
    archive.with_context(|| format!("{suite}'s {package} has no `{part}` archive; pin the version that it has now"))
}
