//! Infers the checks and the set-up of a Ruby project that uses Bundler.

use super::{
    ci::CiCommand,
    inferred::{Inferred, argv, shell},
    tree::TrackedFiles,
};
use crate::{files::file_name, shell::is_among};
use greenrail_types::not_run::NotRunReason;

/// The machine's own gems may do. A workspace cannot add to those, so otherwise it gets a copy of its own.
const INSTALL: &str = "bundle check || { bundle config set --local path vendor/bundle && bundle install; }";
const LOAD_TESTS: &str = "Dir['test/**/{test_*,*_test}.rb'].sort.each { |file| require File.expand_path(file) }";

pub(super) fn infer(tree: &TrackedFiles, ci: &[CiCommand], found: &mut Inferred) {
    let has_specs = tree.paths().any(|path| path.starts_with("spec/") && path.ends_with("_spec.rb"));
    let has_tests = tree.paths().any(|path| path.starts_with("test/") && path.ends_with(".rb"));
    let is_named_as_test = |path: &str| path.ends_with("_test.rb") || file_name(path).starts_with("test_");
    let rakefile = tree.text("Rakefile");
    // Bundler hides the test libraries that come with Ruby, unless the project asks for them.
    let bundler = if declares_libraries(tree) { "bundle exec " } else { "" };
    if has_specs && (tree.has(".rspec") || !rakefile.contains("TestTask")) {
        found.add_tests("rspec", argv("bundle exec rspec"));
    } else if has_tests && tree.has("bin/rails") {
        found.add_tests("rails", argv("bundle exec ruby bin/rails test"));
    } else if (has_tests || has_specs)
        && ["TestTask", "task :test", "task test:"].iter().any(|it| rakefile.contains(it))
    {
        found.add_tests("rake", argv(&format!("{bundler}rake test")));
    } else if has_tests && tree.paths().any(|path| path.starts_with("test/") && is_named_as_test(path)) {
        found.add_tests("ruby", argv(&format!("{bundler}ruby -Ilib -Itest -e"))).command.0.push(LOAD_TESTS.into());
    } else {
        return;
    }
    found.add_note("Gemfile is a Ruby project, whose gems Bundler installs.");
    found.add_setup(shell(INSTALL));
    found.setup_inputs.push("*.gemspec".into());
    for command in ci {
        let words: Vec<_> = command.words.iter().map(String::as_str).collect();
        match words[..] {
            [linter @ ("rubocop" | "standardrb"), ..] | ["rake", linter @ "rubocop"] => {
                found.add_from_ci(command, linter, argv(&format!("bundle exec {linter} --cache false")));
            }
            ["rake", task, ..] if !is_among("test spec", task) && command.looks_like_a_check() => {
                found.add_not_run(command, NotRunReason::Unknown);
            }
            _ => {}
        }
    }
}

/// Whether the Gemfile or a gemspec asks for any gem but Bundler and Rake.
fn declares_libraries(tree: &TrackedFiles) -> bool {
    let manifests = tree.paths().filter(|path| *path == "Gemfile" || path.ends_with(".gemspec"));
    let text = manifests.map(|path| tree.text(path)).collect::<Vec<_>>().join("\n");
    text.lines().any(|line| {
        let code = line.split('#').next().unwrap_or_default();
        let is_gem = code.split([' ', '\t', '(']).any(|word| is_among("gem eval_gemfile", word));
        let name = code.split(['"', '\'']).nth(1).unwrap_or_default();
        (is_gem || code.contains("_dependency")) && !is_among("bundler rake", name)
    })
}
