//! Links between the pages, and to files of the repository.

use super::page::{Page, root};
use std::{fs, path::Path};

/// As GitHub and GitLab make it of a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|letter| letter.is_alphanumeric() || " -_".contains(*letter));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

fn leads_somewhere(from: &Path, link: &str) -> bool {
    let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { from.to_owned() } else { from.with_file_name(file) };
    root().join(&target).exists()
        && (fragment.is_empty() || Page::read(target).headings.iter().any(|heading| anchor(heading) == fragment))
}

#[test]
fn every_relative_link_leads_to_its_file_and_heading() {
    let pages = Page::all();
    let links = pages.iter().flat_map(|page| page.links.iter().map(move |link| (page, link)));
    let broken = links.filter(|(page, link)| !link.text.contains("://") && !leads_somewhere(&page.path, &link.text));
    assert_eq!(broken.map(|(_, link)| format!("{}: {}", link.place, link.text)).collect::<Vec<_>>(), [""; 0]);
    assert!(
        ["docs/none.md", "#none", "docs/install.md#none"].iter().all(|it| !leads_somewhere("README.md".as_ref(), it))
    );
}

#[test]
fn the_manual_has_at_most_twenty_pages_and_the_readme_lists_each() {
    let paths = Page::all().into_iter().map(|page| page.path.display().to_string());
    let manual: Vec<_> = paths.filter(|path| path.starts_with("docs/")).collect();
    assert!(manual.len() <= 20, "the manual has {} pages; add to an existing page instead: {manual:?}", manual.len());

    // A link in the README's prose is not enough: each page needs a row in one of its tables.
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    let rows: Vec<_> = readme.lines().filter(|line| line.starts_with("| [")).collect();
    let has_row = |path: &String| rows.iter().any(|row| row.contains(&format!("]({path})")));
    let unlisted: Vec<_> = manual.iter().filter(|path| !has_row(path)).collect();
    assert!(unlisted.is_empty(), "add these pages to the README's tables: {unlisted:?}");
}

#[test]
fn the_architecture_page_names_files_that_exist() {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let paths: Vec<_> = page.split('`').filter(|code| code.contains("/src/") && !code.contains(' ')).collect();
    assert!(paths.len() > 20, "{paths:?}");
    let missing: Vec<_> = paths.into_iter().filter(|path| !root().join("crates").join(path).exists()).collect();
    assert_eq!(missing, [""; 0]);
}
