//! An agent whose network is limited. Its scripted model has a name that only the user's own proxy knows.

use super::{Subject, rig::Rig};
use crate::world::assert_has;
use greenrail_testkit::{ScriptedModel, Step, proxy::CompanyProxy};

pub(super) fn the_provider_is_reached_through_a_limited_network(subject: &Subject) {
    if cfg!(target_os = "macos") {
        return;
    }
    let steps = [Step::shell("sh fetch.sh >b.txt"), Step::say("Done.")];
    let mut rig = Rig::new(subject.prepare, ScriptedModel::in_order(steps).named("model.test"));
    let proxy = CompanyProxy::start();
    rig.world.env.insert("ALL_PROXY".into(), proxy.url());
    rig.world.add_tool("curl");
    rig.world.commit(r"echo 'curl -s http://elsewhere.test/' >fetch.sh");
    rig.world.configure("sandbox.network = 'limited'");
    rig.world.check("ok", "test -e b.txt");

    let run = rig.world.json(&rig.one_task(), 0);
    assert_has(rig.world.sh("git show greenrail/r:b.txt"), "refused elsewhere.test:80");
    let warnings = run["warnings"].as_array().unwrap().iter().map(ToString::to_string);
    let refusals: Vec<_> = warnings.filter(|warning| warning.contains("network refused")).collect();
    assert!(matches!(&refusals[..], [only] if only.contains("elsewhere.test")), "{refusals:?}");
    assert!(proxy.hosts().contains(&"model.test".to_owned()) && !proxy.hosts().contains(&"elsewhere.test".to_owned()));
}
