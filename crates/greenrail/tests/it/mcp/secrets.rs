//! greenrail's own question about secrets, which no client can answer on its own word.

use super::{
    WRITES,
    client::{Client, Transport, WITH_SESSIONS},
    graph, shop,
};
use crate::world::assert_has;
use serde_json::json;

#[test]
fn a_secret_is_let_through_only_with_the_persons_yes() {
    let mut world = shop(WRITES);
    world.env.insert("PAY_KEY".into(), "pay-0123456789abcdef".into());
    world.commit("echo 'echo $PAY_KEY' >test_pay.sh");
    let yes = json!({"run_id": "r", "decision_id": "s1", "answer": "yes"});
    let mut client = Client::plain(&world, Transport::Stdio);
    let waiting = client.step("orchestrate_execute", graph(&["x"]));
    assert_eq!(waiting["next_calls"][0]["arguments"], json!({"run_id": "r", "decision_id": "s1"}));
    assert_has(client.refused("answer_decision", yes.clone()), "greenrail answer r s1");
    assert_eq!(world.json("memory", 0), json!([]));

    let mut client = Client::asking(&world, Transport::Stdio, WITH_SESSIONS);
    client.person = json!({"action": "accept", "content": {"confirm": true}});
    assert_eq!(client.step("answer_decision", yes)["state"], "landed");
    assert_has(&client.questions[0], "May set-up, checks and hooks have PAY_KEY?");
    assert_eq!(world.json("memory", 0)[0]["answer"], "yes");
}
