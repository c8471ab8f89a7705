//! `cargo xtask installers URL`: the install script and the Homebrew formula for the archives in `target/dist`.

use crate::{
    dist::{self, VERSION},
    process::target,
};
use anyhow::{Context, Result, bail, ensure};
use std::{fmt::Write, fs, path::Path};

pub(crate) const SCRIPT: &str = "install.sh";
pub(crate) const FORMULA: &str = "greenrail.rb";

/// Each system and processor: Homebrew's name for it, and its part of Rust's name for a platform.
const SYSTEMS: [(&str, &str); 2] = [("macos", "apple-darwin"), ("linux", "unknown-linux-gnu")];
const PROCESSORS: [(&str, &str); 2] = [("arm", "aarch64"), ("intel", "x86_64")];

struct Archive {
    system: &'static str,
    processor: &'static str,
    file: String,
    checksum: String,
}

pub(crate) fn run(args: &[String]) -> Result<()> {
    let [repository] = args else { bail!("this takes one argument: the address of the repository") };
    let dir = target().join("dist");
    write(repository, &dir)?;
    println!("{}\n{}", dir.join(SCRIPT).display(), dir.join(FORMULA).display());
    Ok(())
}

/// Where this version's files are, below the repository's address.
pub(crate) fn release_path() -> String {
    format!("releases/download/v{VERSION}")
}

/// Writes both installers into `dir`, for the archives that are there.
pub(crate) fn write(repository: &str, dir: &Path) -> Result<()> {
    let repository = repository.trim_end_matches('/');
    check_address(repository)?;
    let downloads = format!("{repository}/{}", release_path());
    let archives = archives_in(dir)?;
    let checksums: String = archives.iter().map(|it| format!("{}  {}\n", it.checksum, it.file)).collect();
    let blocks = formula_blocks(&downloads, &archives)?;
    for (file, template) in
        [(SCRIPT, include_str!("../installers/install.sh")), (FORMULA, include_str!("../installers/greenrail.rb"))]
    {
        let text = template
            .replace("@VERSION@", VERSION)
            .replace("@REPOSITORY@", repository)
            .replace("@DOWNLOADS@", &downloads)
            .replace("@CHECKSUMS@", &checksums)
            .replace("@ARCHIVES@\n", &blocks);
        fs::write(dir.join(file), text)?;
    }
    Ok(())
}

/// The address goes into strings of shell and Ruby, so it may have nothing that either would interpret.
fn check_address(address: &str) -> Result<()> {
    let has_scheme = ["https://", "http://", "file:///"].iter().any(|scheme| address.starts_with(scheme));
    ensure!(has_scheme, "`{address}` is not a URL; start it with https://, http:// or file:///");
    if let Some(symbol) = address.chars().find(|it| !it.is_ascii_alphanumeric() && !"-._~:/%+".contains(*it)) {
        bail!("the address has {symbol:?} in it; leave that out, or percent-encode it");
    }
    Ok(())
}

fn archives_in(dir: &Path) -> Result<Vec<Archive>> {
    let mut archives = Vec::new();
    for (system, rust_system) in SYSTEMS {
        for (processor, rust_processor) in PROCESSORS {
            let file = format!("{}.tar.gz", dist::name(&format!("{rust_processor}-{rust_system}")));
            if dir.join(&file).exists() {
                // The checksum is the one from the machine that built the archive, so damage since then is noticed.
                let line = fs::read_to_string(dir.join(format!("{file}.sha256")))
                    .with_context(|| format!("cannot read {file}.sha256, which `cargo xtask dist` writes"))?;
                let checksum = line.split(' ').next().unwrap_or_default().to_owned();
                let is_sha256 = checksum.len() == 64 && checksum.chars().all(|it| it.is_ascii_hexdigit());
                ensure!(is_sha256, "{file}.sha256 has no checksum; run `cargo xtask dist` again");
                archives.push(Archive { system, processor, file, checksum });
            }
        }
    }
    ensure!(!archives.is_empty(), "{} has no archive of version {VERSION}; run `cargo xtask dist`", dir.display());
    Ok(archives)
}

fn formula_blocks(downloads: &str, archives: &[Archive]) -> Result<String> {
    let mut blocks = String::new();
    for of_one_system in archives.chunk_by(|one, other| one.system == other.system) {
        writeln!(blocks, "  on_{} do", of_one_system[0].system)?;
        for Archive { processor, file, checksum, .. } in of_one_system {
            writeln!(blocks, "    on_{processor} do")?;
            writeln!(blocks, "      url \"{downloads}/{file}\"")?;
            writeln!(blocks, "      sha256 \"{checksum}\"")?;
            writeln!(blocks, "    end")?;
        }
        writeln!(blocks, "  end\n")?;
    }
    Ok(blocks)
}

#[test]
fn an_address_cannot_become_code() {
    check_address("https://example.com:8443/some-one/green_rail.rs").unwrap();
    for address in ["example.com/a", "https://a/'", "https://a/\"", "https://a/#{b}", "https://a/$b", "https://a/\nb"] {
        assert!(check_address(address).is_err(), "{address}");
    }
}

#[test]
fn binstall_looks_where_the_release_puts_the_program() {
    let manifest: toml::Table = include_str!("../../crates/greenrail/Cargo.toml").parse().unwrap();
    let filled = |key: &str| {
        let template = manifest["package"]["metadata"]["binstall"][key].as_str().unwrap();
        template.replace("{ version }", VERSION)
    };
    let name = dist::name("{ target }");
    assert_eq!(filled("pkg-url"), format!("{{ repo }}/{}/{name}.tar.gz", release_path()));
    assert_eq!(filled("bin-dir"), format!("{name}/bin/{{ bin }}"));
}
