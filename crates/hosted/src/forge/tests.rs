//! Tests for the parts of `forge` that do no I/O: finding a project and its token, and writing a pull request's body.

use super::*;
use crate::address::NetworkAddress;
use greenrail_types::{
    config::ForgeSettings,
    defuse,
    publication::{BodySection, Draft, PullRequest, PullRequestBody, TokenSource, Topic},
    text,
};
use regex::Regex;
use std::sync::LazyLock;

/// `settings` is `kind repo api_url`, with `-` for none; `variables` is `NAME=VALUE …`.
fn with_locator<T>(settings: &str, remote: &str, variables: &str, ask: impl FnOnce(ForgeLocator) -> T) -> T {
    let setting = |at| settings.split(' ').nth(at).filter(|it| !matches!(*it, "" | "-")).map(str::to_owned);
    let kind = setting(0).map(|kind| serde_json::from_value(kind.into()).unwrap());
    let settings = ForgeSettings { kind, repo: setting(1), api_url: setting(2) };
    let variable =
        |name: &str| variables.split(' ').find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.into()));
    ask(ForgeLocator { settings: &settings, remote: NetworkAddress::parse(remote).as_ref(), variable: &variable })
}

fn shown(project: Project) -> String {
    let token = match project.token {
        Some(TokenSource::Variable(name)) => name,
        Some(TokenSource::Gh { host }) => format!("gh:{host}"),
        None => "none".into(),
    };
    format!("{} {} {} {token}", project.api_url, project.repo, project.fork.as_deref().unwrap_or("-"))
}

#[test]
fn a_remote_gives_the_project_and_only_its_own_token() {
    let both = "GH_TOKEN=a GITLAB_TOKEN=b";
    let cases = [
        ("", "git@github.com:o/n.git", both, "https://api.github.com o/n - GH_TOKEN"),
        ("", "https://me:pw@GitHub.com/o/n/", "GITHUB_TOKEN=a", "https://api.github.com o/n - GITHUB_TOKEN"),
        ("", "ssh://git@ssh.github.com:443/o/n", "", "https://api.github.com o/n - gh:github.com"),
        ("- up/n", "git@github.com:o/n", both, "https://api.github.com up/n o/n GH_TOKEN"),
        ("", "git@github.example:o/n", both, "https://github.example/api/v3 o/n - gh:github.example"),
        ("", "git@x.ghe.com:o/n", "GH_TOKEN=a GH_HOST=x.ghe.com", "https://api.x.ghe.com o/n - GH_TOKEN"),
        (
            "",
            "git@h.example:o/n",
            "GH_ENTERPRISE_TOKEN=a GH_HOST=h.example",
            "https://h.example/api/v3 o/n - GH_ENTERPRISE_TOKEN",
        ),
        ("", "git@github.com:o/n", "GH_TOKEN=a GH_HOST=h.example", "https://api.github.com o/n - gh:github.com"),
        (
            "",
            "git@github.com:o/n",
            "GH_TOKEN=a GH_ENTERPRISE_TOKEN=b GH_HOST=h.example",
            "https://api.github.com o/n - GH_TOKEN",
        ),
        ("", "git@gitlab.com:g/s/n.git", both, "https://gitlab.com/api/v4 g/s/n - GITLAB_TOKEN"),
        ("", "https://gitlab.example:8443/g/n", both, "https://gitlab.example:8443/api/v4 g/n - none"),
        ("gitlab", "https://github.com/o/n", both, "https://github.com/api/v4 o/n - none"),
        (
            "- - https://u:pw@h.example/lab/api/v4/",
            "https://h.example/lab/g/n",
            both,
            "https://h.example/lab/api/v4 g/n - GITLAB_TOKEN",
        ),
    ];
    for (settings, remote, variables, wanted) in cases {
        assert_eq!(
            with_locator(settings, remote, variables, |it| it.project().map(shown).map_err(|error| error.to_string()))
                .as_deref(),
            Ok(wanted),
            "{remote}"
        );
    }
    let refusals = [
        ("", "/srv/n.git", "set `kind`"),
        ("", "git@forge.example:o/n", "set `kind`"),
        ("github", "../a:b/n", "set `api_url`"),
        ("github o/../n", "git@github.com:o/n", "not the name of a repository"),
        ("gitlab - https://h.example/api/v3", "git@h.example:o/n", "is GitHub's"),
    ];
    for (settings, remote, wanted) in refusals {
        assert!(
            with_locator(settings, remote, both, |it| it.project()).unwrap_err().to_string().contains(wanted),
            "{remote}"
        );
    }
}

#[test]
fn a_tickets_address_attracts_no_token() {
    let issue = |settings, url| {
        let found = with_locator(settings, "git@h.example:o/n", "GH_TOKEN=a GITLAB_TOKEN=b", |it| {
            it.issue(&NetworkAddress::parse(url)?)
        });
        found.map_or("none".into(), |(project, number)| format!("{} {number}", shown(project)))
    };
    let own = "- - https://h.example/api/v3";
    assert_eq!(issue("", "https://github.com/o/n/issues/7#issuecomment-1"), "https://api.github.com o/n - GH_TOKEN 7");
    assert_eq!(
        issue("", "http://gitlab.com/g/s/n/-/work_items/7/?a=b"),
        "https://gitlab.com/api/v4 g/s/n - GITLAB_TOKEN 7"
    );
    assert_eq!(issue("", "https://gitlab.com@x.example/g/n/-/issues/7"), "https://x.example/api/v4 g/n - none 7");
    assert_eq!(issue("", "http://x.example/o/n/issues/7"), "http://x.example/api/v3 o/n - none 7");
    assert_eq!(issue(own, "https://h.example/o/n/issues/7"), "https://h.example/api/v3 o/n - GH_TOKEN 7");
    assert_eq!(issue(own, "https://github.com/o/n/issues/7"), "https://api.github.com o/n - gh:github.com 7");
    assert_eq!(issue("", "https://github.com/o/n/pull/7"), "none");
}

fn draft() -> Draft {
    let project = with_locator("", "git@github.com:o/n", "", |it| it.project()).unwrap();
    Draft { project, target: "main".into(), title: None, note: None }
}

fn report(goal: &str, entries: Vec<String>) -> PullRequestBody {
    PullRequestBody {
        title: text::headline(goal, 240),
        template: None,
        parts: vec![BodySection { quote: Some(goal.into()), ..BodySection::new(Topic::Reason, "Goal", entries) }],
    }
}

/// Prose keeps its Markdown, so this looks at what a forge would make of it.
fn assert_is_harmless_when_rendered(text: &str) {
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};
    static LIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)@\w|(close|fixes|resolved):? +(#1|o/n#2)").unwrap());
    let mut report = report(text, vec!["last".into()]);
    report.parts[0].prose.push(text.into());
    let body = pull_request_content(&report, &draft(), None, &str::to_owned).body;
    let mut shown = String::new();
    let mut markup = 0;
    let mut is_code = false;
    for event in Parser::new(&body) {
        match event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => markup += 1,
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => is_code = !is_code,
            Event::Text(words) if !is_code => shown += &words,
            _ => shown.push('\n'),
        }
    }
    let has_command = body.lines().any(|line| line.trim() == "/merge");
    assert!(
        markup == 2 && !has_command && !LIVE.is_match(&shown) && shown.contains("last"),
        "{text:?} became {body:?}"
    );
}

#[test]
fn no_mixture_of_words_mentions_closes_or_commands() {
    let words = "Fixes¦close¦RESOLVED¦implements¦issue¦:¦ ¦ ¦ ¦\n¦\r¦\u{202e}¦\0¦#1¦o/n#2¦GH-3¦AB-4¦https://h/o/n/issues/5¦@¦all¦&#64;¦\
        /merge¦/¦*¦_¦`¦<¦[¦\\¦<!-- greenrail:end -->";
    let words: Vec<_> = words.split('¦').collect();
    let live = Regex::new(
        r"(?mx) @\w | ^\s*/ | (^|[^\\])(\\\\)*[<&\[`*]
        | (?i:clos(e[sd]?|ing)|fix(e[sd]|ing)?|resolv(e[sd]?|ing)|implement(s|ed|ing)?):?\s+(issues?\s+)?
          ((\w+/\w+)?\#\d|[A-Z]{2}-\d|https://)",
    )
    .unwrap();
    assert!(live.is_match("Fixes: o/n#2") && live.is_match("a\n/merge") && live.is_match("\\\\<b>"));
    let mut rng = fastrand::Rng::with_seed(9);
    for _ in 0..3000 {
        let text: String = (0..rng.usize(1..12)).map(|_| words[rng.usize(..words.len())]).collect();
        let body = pull_request_content(&report("Goal", vec![text.clone()]), &draft(), None, &str::to_owned).body;
        let report =
            body.strip_prefix("<!-- greenrail:begin -->").unwrap().strip_suffix("<!-- greenrail:end -->").unwrap();
        assert_eq!(live.find(report), None, "{text:?} became {report:?}");
        assert_is_harmless_when_rendered(&text);
    }
    assert_eq!(defuse::markdown("Fix snake_case in a.rs (see #3)"), "Fix snake_case in a.rs (see #3)");
}

#[test]
fn a_body_fits_keeps_what_people_added_and_cuts_no_secret_in_half() {
    let mask = |text: &str| text.replace("s3cr*t-value", "[masked]");
    let huge = report(&"s3cr*t-value <".repeat(9000), vec!["s3cr*t-value <<<<<<<<<<".repeat(100); 5000]);
    let first = pull_request_content(&huge, &draft(), None, &mask);
    assert!(first.body.chars().count() <= 65_536 && first.body.contains("(+4960)"), "{}", first.body.len());
    assert!(!format!("{first:?}").contains("s3"));

    let before = "Mine.\n".repeat(9000);
    let after = "\n\nAlso mine.";
    let existing = ExistingPullRequest {
        id: PullRequest { number: 1, url: "URL".into() },
        state: PullState::Open,
        is_draft: true,
        title: "Renamed".into(),
        body: format!("{before}{}{after}", first.body),
        target: "main".into(),
        head: None,
    };
    let second = pull_request_content(
        &huge,
        &Draft { note: Some("Closes #1\n/merge".into()), ..draft() },
        Some(&existing),
        &mask,
    );
    assert!(second.body.chars().count() <= 65_536 && second.body.matches("### Goal").count() == 1);
    assert!(second.body.starts_with(&before) && second.body.ends_with(after) && second.title == "Renamed");
    assert!(second.body.contains("\nCloses #1\n") && !second.body.contains("\n/merge"));
}
