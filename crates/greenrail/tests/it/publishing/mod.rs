//! From a ticket to a draft pull request, and back. Pushes go to real bare repositories; the forges are stand-ins.

mod asana;
mod drafts;
mod labels;
#[cfg(target_os = "linux")]
mod network;
mod refusals;
mod reviews;
mod templates;
pub(crate) mod tickets;

use crate::world::{Ran, World, text};
use greenrail_testkit::hosted::{Flavour, Forge, Hosted, Pull, TOKEN};
use serde_json::{Value, json};
use std::ops::Deref;

const BOTH: [Flavour; 2] = [Flavour::GitHub, Flavour::GitLab];

/// Each task writes a file of its own name.
const WRITES: &str = r#"echo "$task" >"$task.txt"; spend 0.25"#;

/// A world whose `origin` is on a stand-in forge.
pub(crate) struct Team {
    pub world: World,
    pub forge: Hosted<Forge>,
}

impl Deref for Team {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

/// Gives a world the remote `origin`, with `main` pushed, and a token for its forge.
pub(crate) fn put_on_a_forge(world: &mut World, flavour: Flavour) -> Hosted<Forge> {
    let (repo, api, variable) = match flavour {
        Flavour::GitHub => ("team/app", "v3", "GH_TOKEN"),
        Flavour::GitLab => ("team/sub/app", "v4", "GITLAB_TOKEN"),
    };
    let forge = Hosted::start(Forge::new(flavour, repo, world.path("origin.git")));
    add_remote(world, "origin", &format!("{}/{repo}.git", forge.url()));
    world.configure(&format!("[forge]\napi_url = \"{}/api/{api}\"\n", forge.url()));
    world.env.extend([(variable, TOKEN), ("GIT_ALLOW_PROTOCOL", "file")].map(|(name, it)| (name.into(), it.into())));
    forge
}

/// The remote is written as `url`, and git is sent to `NAME.git` beside the checkout.
fn add_remote(world: &World, name: &str, url: &str) {
    let bare = text(&world.path(&format!("{name}.git")));
    world.sh(&format!(
        "git init -q --bare -b main --template= '{bare}'; git remote add {name} '{url}'
        git config 'url.{bare}.insteadOf' '{url}'; git push -q {name} main"
    ));
}

impl Team {
    fn new(flavour: Flavour, agent: &str) -> Self {
        let mut world = World::new(agent);
        world.check("ok", r#"echo ran >>"$SHARED/checks"; test ! -e bad.txt; test ! -e "$SHARED/red""#);
        let forge = put_on_a_forge(&mut world, flavour);
        Self { world, forge }
    }

    /// With the verified run `r`, of one task `x`.
    fn verified(flavour: Flavour, agent: &str) -> Self {
        let team = Self::new(flavour, agent);
        team.json(&team.graph(json!({"tasks": [{"id": "x"}]})), 0);
        team
    }

    fn published(flavour: Flavour, agent: &str) -> Self {
        let team = Self::verified(flavour, agent);
        team.json("publish", 0);
        team
    }

    /// Runs git on the bare repository of `origin`.
    fn origin(&self, args: &str) -> String {
        self.sh(&format!("git --git-dir ../origin.git {args}"))
    }

    fn has_pushed(&self) -> bool {
        !self.origin("for-each-ref refs/heads/greenrail").is_empty()
    }

    /// A colleague commits on a branch of `origin`, and pushes. Gives the commit.
    fn colleague_pushes(&self, branch: &str, edit: &str) -> String {
        self.sh(&format!(
            "cd ..; rm -rf theirs; git clone -q -b {branch} origin.git theirs; cd theirs; {edit}; git add -A
            git -c user.name=Colleague commit -qm 'Their edit'; git push -q; git rev-parse HEAD"
        ))
    }

    #[track_caller]
    fn only_pull(&self) -> Pull {
        let pulls = self.forge.state().pulls.clone();
        assert_eq!(pulls.len(), 1, "{pulls:?}");
        pulls[0].clone()
    }

    /// Runs greenrail with some variables changed. An empty value is as good as none.
    fn with(&self, variables: &[(&str, &str)], args: &str) -> Ran {
        let mut command = self.command(env!("CARGO_BIN_EXE_greenrail"));
        command.envs(variables.iter().copied()).args(shlex::split(args).unwrap());
        crate::world::Running::start(&mut command).finish()
    }

    /// Repeats a command, killed in turn just before its first write to the journal and just after, so on both sides of
    /// every step, until the run shows that it is done.
    #[track_caller]
    fn through_kills(&self, args: &str, is_done: impl Fn(&Value) -> bool) -> Value {
        for round in 0..100 {
            for side in ["before:1", "after:1"] {
                let ran = self.with(&[("GREENRAIL_CRASH_AT", side)], args);
                assert_eq!(ran.code, None, "{side} in round {round}:\n{}\n{}", ran.stderr, ran.stdout);
            }
            let run = self.json("status", 0);
            if is_done(&run) {
                assert!(round >= 2, "{args} took only {round} steps");
                return run;
            }
        }
        panic!("{args} never finished");
    }
}
