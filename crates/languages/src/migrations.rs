//! Finds database migrations that share a number. Their files differ, so git merges them without a conflict.

use greenrail_types::snapshot::MigrationClash;
use regex::Regex;
use std::{
    collections::{BTreeMap, HashSet},
    sync::LazyLock,
};

/// A file or a folder that starts with a number, in a folder of migrations. Flyway puts a `V` before the number.
static MIGRATION: LazyLock<Regex> = LazyLock::new(|| {
    let folder = r"(?:.*/)?[^/]*(?i:migrat|drizzle|evolutions|alembic)[^/]*/(?:[^/]+/)*?";
    let number = r"[Vv]\d+(?:[._]\d+)*__|[mv]?\d+(?:[_-]\d+)*[_.-]";
    Regex::new(&format!(r"^({folder})({number})([^/.]*)")).expect("a valid pattern")
});

struct Migration<'a> {
    folder: &'a str,
    number: Vec<&'a str>,
    /// Its files share this, as `up` and `down` do.
    name: &'a str,
}

fn migration(path: &str) -> Option<Migration<'_>> {
    if [".md", ".mdx", ".rst", ".adoc", ".txt", ".html", ".png"].iter().any(|ending| path.ends_with(ending)) {
        return None;
    }
    let (_, [folder, number, name]) = MIGRATION.captures(path)?.extract();
    let parts = number.split(|letter: char| !letter.is_ascii_digit()).filter(|part| !part.is_empty());
    // In `3.up.sql`, what follows the number is no name.
    let name = if number.ends_with('.') { "" } else { name };
    let name = ["_up", "_down", "-up", "-down", "_rollback", "_undo", "_revert", "_test", "_snapshot"]
        .iter()
        .fold(name, |it, end| it.trim_end_matches(end));
    let name = if ["up", "down"].contains(&name) { "" } else { name };
    Some(Migration { folder, number: parts.map(|part| part.trim_start_matches('0')).collect(), name })
}

pub fn is_migration(path: &str) -> bool {
    migration(path).is_some()
}

/// The `added` migrations whose number another one of `all` has. A folder in which older migrations share a number has
/// no such rule.
pub fn clashes<'a>(added: &HashSet<&str>, all: impl IntoIterator<Item = &'a str>) -> Vec<MigrationClash> {
    let mut by_number: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (path, found) in all.into_iter().filter_map(|path| Some((path, migration(path)?))) {
        by_number.entry((found.folder, found.number)).or_default().push((path, found.name));
    }
    let old_names = |files: &[(&'a str, &'a str)]| -> HashSet<&'a str> {
        files.iter().filter(|(path, _)| !added.contains(path)).map(|(_, name)| *name).collect()
    };
    let lax: HashSet<_> =
        by_number.iter().filter(|(_, files)| old_names(files).len() > 1).map(|(key, _)| key.0).collect();
    let mut clashes = Vec::new();
    for (_, files) in by_number.iter().filter(|((folder, _), _)| !lax.contains(folder)) {
        let clash = files.iter().filter(|(path, _)| added.contains(path)).find_map(|(path, name)| {
            let (other, _) = files.iter().find(|(_, other)| other != name)?;
            Some(MigrationClash { path: (*path).to_owned(), other: (*other).to_owned() })
        });
        clashes.extend(clash);
    }
    clashes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clash(new: &str, old: &[&str]) -> bool {
        !clashes(&HashSet::from([new]), old.iter().copied().chain([new])).is_empty()
    }

    #[test]
    fn one_number_with_two_names_is_a_clash() {
        for (new, old) in [
            ("shop/migrations/0002_tax.py", "shop/migrations/0002_price.py"),
            ("db/migrate/20270101120000_a.rb", "db/migrate/20270101120000_b.rb"),
            ("db/migration/V2_1__a.sql", "db/migration/V2.1__b.sql"),
            ("migrations/2_a.up.sql", "migrations/002_b.down.sql"),
            ("prisma/migrations/3_a/migration.sql", "prisma/migrations/3_b/migration.sql"),
            ("alembic/versions/004_a.py", "alembic/versions/004_b.py"),
        ] {
            assert!(clash(new, &[old]), "{new}");
        }
        for (new, old) in [
            ("migrations/2_a.up.sql", "migrations/2_a.down.sql"),
            ("migrations/2.up.sql", "migrations/2.down.sql"),
            ("a/migrations/0002_x.py", "b/migrations/0002_y.py"),
            ("migrations/2027_01_01_120000_a.php", "migrations/2027_01_01_130000_b.php"),
            ("migrations/3_a/up.sql", "migrations/3_a/down.sql"),
            ("docs/2_a.md", "docs/2_b.md"),
            ("docs/migration-guide/2027-01-02-a.md", "docs/migration-guide/2027-01-02-b.md"),
            ("migrations/2_a.sql", "migrations/2_a_rollback.sql"),
        ] {
            assert!(!clash(new, &[old]), "{new}");
        }
        assert!(!clash("migrations/2_c.sql", &["migrations/1_a.sql", "migrations/1_b.sql", "migrations/2_a.sql"]));
    }
}
