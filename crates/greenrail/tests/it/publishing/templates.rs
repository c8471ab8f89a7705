//! A pull request in the repository's own template.

use super::Team;
use crate::world::{assert_has_all, write};
use greenrail_testkit::hosted::Flavour;
use serde_json::json;

const TEMPLATE: &str = "<!-- Thanks! -->\r\n## Description\r\n\r\nSay what you did.\r\n\r\n## Screenshots\r\n\r\n\
    ## How was this tested?\r\n\r\n## Checklist\r\n\r\n- [ ] I have read the guide\r\n";

#[test]
fn the_body_fills_the_template_and_keeps_the_agents_markdown_harmless() {
    let summary = "Add `x`.\n\n- **One** thing for @all\n- Fixes #3\n\n```sh\nx <in\n```\n<img src=x>";
    let team = Team::new(
        Flavour::GitHub,
        r#"touch x; echo Mine >.github/PULL_REQUEST_TEMPLATE.md; cp "$SHARED/result" "$GREENRAIL_RESULT_FILE""#,
    );
    write(&team.shared.join("result"), &json!({"status": "completed", "summary": summary}).to_string());
    write(&team.repo.join(".github/PULL_REQUEST_TEMPLATE.md"), TEMPLATE);
    team.commit("");
    team.json(&team.one_task("r"), 0);
    team.json("publish", 0);

    let pull = team.only_pull();
    assert_eq!(pull.title, "Add `x`");
    let kept =
        "## Description\n\nAdd `x`.\n\n- **One** thing for @\u{200b}all\n- Fixes (#3)\n\n```sh\nx <in\n```\n\\<img";
    assert_has_all(&pull.body, &[kept, "## How was this tested?\n\n**Proof**", "## Checklist\n\n- [ ] I have read"]);
    for gone in ["Screenshots", "Say what", "Thanks", "Mine", "Decided", "Claimed"] {
        assert!(!pull.body.contains(gone), "{gone}: {}", pull.body);
    }

    team.forge.state().pulls[0].body = pull.body.replace("[ ]", "[x]");
    team.json("publish --body Again", 0);
    assert_has_all(team.only_pull().body, &["Again", "- [x] I have read"]);
}
