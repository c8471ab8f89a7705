//! Links between the pages, and to files of the repository.

use super::page::{Page, root};
use std::path::Path;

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
        ["docs/none.md", "#none", "docs/setup.md#none"].iter().all(|it| !leads_somewhere("README.md".as_ref(), it))
    );
}

#[test]
fn the_readme_links_to_every_page_of_the_docs() {
    let linked: Vec<_> = Page::read("README.md").links.into_iter().map(|link| link.text).collect();
    let pages = Page::all().into_iter().map(|page| page.path.display().to_string());
    assert_eq!(pages.filter(|page| page.starts_with("docs/") && !linked.contains(page)).collect::<Vec<_>>(), [""; 0]);
}
