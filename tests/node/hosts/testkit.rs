//! The test kit does what a game's tests rely on.

use std::time::Duration;

use gamenode::{
    Config, Error, ErrorKind, LoginEnd, NodeBuilder,
    starter::{Hero, item},
    testkit::{Fault, LoneActor, TestNode, TierRequest, eventually},
};

fn gold(node: &TestNode, id: i64) -> i64 {
    node.players::<Hero>().login(id).wait().unwrap().read(|hero| hero.profile.gold)
}

#[test]
fn a_crash_closes_the_handles_and_keeps_what_was_acknowledged() {
    let mut node = TestNode::of::<Hero>();
    let ada = node.join(Hero::new("ada", "Ada"));
    ada.update(|hero| hero.profile.gold = 5).wait().unwrap();
    node.fail(Fault::CommitsLost);
    let unstored = ada.update(|hero| hero.profile.gold = 6);
    node.restart();
    assert_eq!(unstored.wait().unwrap_err().kind(), ErrorKind::Unknown);
    assert_eq!(ada.update(|_| ()).wait().unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(gold(&node, ada.id()), 5);
}

#[test]
fn a_fault_hits_one_node_until_it_is_healed() {
    let node = TestNode::of::<Hero>();
    let (other, ada) = (node.second(), node.join(Hero::new("ada", "Ada")));
    node.fail(Fault::Down);
    let mut update = ada.update(|hero| hero.profile.gold += 5);
    assert!(node.players().create(Hero::new("bo", "Bo")).wait().unwrap_err().is_retryable());
    other.join(Hero::new("bo", "Bo"));
    assert!(update.try_take().is_none());
    node.heal();
    update.wait().unwrap();

    node.fail(Fault::CommitsUnconfirmed);
    ada.update(|hero| hero.profile.gold += 1).wait().unwrap();
    node.heal();
    assert_eq!(gold(&other, ada.id()), 6);
    assert_eq!(ada.end_reason(), Some(LoginEnd::SecondLogin));
}

#[test]
fn the_clock_moves_and_the_settings_stores_are_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config::embedded(folder.path().join("real.db"));
    let node = TestNode::start(config, NodeBuilder::players::<Hero>);
    let ada = node.join(Hero::new("ada", "Ada"));
    node.advance(Duration::from_secs(3600));
    eventually(|| ada.end_reason() == Some(LoginEnd::Idle));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_lone_actor_leaves_only_when_sql_has_its_changes() {
    let node = TestNode::of::<Hero>();
    let mut actor = LoneActor::start(&node, Hero::new("ada", "Ada").with_id(7));
    assert_eq!(actor.tier_requests(), [TierRequest::Load]);
    let mut loot = actor.player().update(|hero| {
        hero.profile.gold = 5;
        hero.items.insert(item::Model::new(3, 1));
    });
    let rows = ["update player (id=7) gold=5", "insert item (player_id=7 item_id=3) count=1"];
    assert_eq!(actor.changes(), [rows]);
    assert!(loot.try_take().is_none());

    let mut logout = actor.player().logout();
    actor.acknowledge();
    assert_eq!(logout.try_take(), Some(Ok(())));
    assert_eq!((loot.wait(), actor.tier_requests()), (Ok(()), vec![]));
    actor.commit();
    assert_eq!(actor.tier_requests(), [TierRequest::Release]);
}

#[test]
fn a_lone_actor_asks_for_a_verdict_after_its_earlier_changes_and_obeys_it() {
    let node = TestNode::of::<Hero>();
    let mut actor = LoneActor::start(&node, Hero::new("ada", "Ada").with_id(7));
    let ada = actor.player().clone();
    let buy = || {
        ada.update_with(|hero, tx| {
            hero.profile.gold += 500;
            tx.claim_receipt("GPA.1")
        })
    };
    let used = Error::new(ErrorKind::Conflict, "the receipt has been used");
    actor.refuse_next(used.clone());
    let (_earlier, mut refused) = (ada.update(|hero| hero.profile.gold = 1), buy());
    assert_eq!(actor.tier_requests(), [TierRequest::Load]);
    actor.commit();
    assert_eq!(actor.tier_requests(), [TierRequest::Judge]);
    assert_eq!(refused.try_take(), Some(Err(used)));

    let mut granted = buy();
    actor.acknowledge();
    assert_eq!((granted.try_take(), ada.read(|hero| hero.profile.gold)), (Some(Ok(())), 501));
}

#[test]
fn a_node_that_is_cut_off_for_long_is_replaced_and_its_logins_learn_why() {
    let node = TestNode::of::<Hero>();
    let (other, ada) = (node.second(), node.join(Hero::new("ada", "Ada")));
    node.fail(Fault::Down);
    let unstored = ada.update(|hero| hero.profile.gold = 5);
    eventually(|| other.players::<Hero>().login(ada.id()).wait().is_ok());
    node.heal();
    assert_eq!(futures_executor::block_on(ada.ended()), LoginEnd::NodeReplaced);
    assert_eq!(unstored.wait().unwrap_err().kind(), ErrorKind::Unknown);
    assert_eq!(gold(&other, ada.id()), 0);
}
