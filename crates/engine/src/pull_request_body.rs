//! The body of a run's pull request: its report, and the repository's template to put that in.

use crate::{files::path_text, log::OrLog};
use greenrail_core::run::Run;
use greenrail_git::Repo;
use greenrail_types::{ids::Oid, publication::PullRequestBody};

/// Where GitHub and GitLab look, in lower case. The first that exists counts.
const TEMPLATES: [&str; 7] = [
    ".github/pull_request_template.md",
    "pull_request_template.md",
    "docs/pull_request_template.md",
    ".github/pull_request_template.txt",
    ".github/pull_request_template",
    ".github/pull_request_template/pull_request_template.md",
    ".gitlab/merge_request_templates/default.md",
];
const TEMPLATE_BYTES: u64 = 32 << 10;

/// The template is that of the run's base, which no agent has written.
pub(crate) fn pull_request_body(repo: &Repo, run: &Run) -> PullRequestBody {
    let template = template(repo, &run.spec().base).or_log("read the template for pull requests").flatten();
    PullRequestBody { template, ..greenrail_view::pull_request_body(run) }
}

fn template(repo: &Repo, base: &Oid) -> greenrail_git::Result<Option<String>> {
    let files = repo.tracked_files(base)?;
    let rank = |path: String| TEMPLATES.iter().position(|known| known.eq_ignore_ascii_case(&path));
    let found = files.iter().filter_map(|file| Some((rank(path_text(&file.path))?, &file.oid))).min();
    let blob = repo.read_blobs(found.map(|(_, oid)| oid), TEMPLATE_BYTES)?.pop().flatten();
    Ok(blob.map(|blob| encoding_rs::UTF_8.decode(&blob.content).0.into_owned()))
}
