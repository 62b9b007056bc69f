//! A dead node's journal reaches SQL without the game's code.

use std::time::Duration;

use gamenode::{
    ErrorKind,
    operate::{Drain, drain},
};

use crate::{
    realm::Realm,
    workload::{Load, create_players, stored_counts, wait_until},
};

/// Crashes a node whose last updates are only in the journal, and returns what it acknowledged.
fn crash(realm: &mut Realm) -> Vec<i64> {
    realm.config.write_back.quiet_delay = Duration::from_secs(3600);
    realm.config.write_back.max_delay = Duration::from_secs(3600);
    let node = realm.start();
    create_players(&node);
    let load = Load::start(&node);
    wait_until("updates are acknowledged without SQL", || {
        let before: Vec<i64> = realm.query("SELECT gold FROM player");
        load.progress();
        before == realm.query::<i64>("SELECT gold FROM player")
    });
    let drained = drain(&realm.config, Drain::Once).wait().unwrap();
    assert_eq!((drained.closed, drained.running), (0, 1));
    load.stop()
}

#[test]
fn a_dead_node_is_drained_and_a_live_one_left_alone() {
    let mut realm = Realm::with_redis();
    let acknowledged = crash(&mut realm);
    assert_ne!(stored_counts(&realm), acknowledged);
    let drained = drain(&realm.config, Drain::Once).wait().unwrap();
    assert_eq!((drained.closed, drained.running), (1, 0));
    assert_eq!(stored_counts(&realm), acknowledged);
}

#[test]
fn a_journal_is_given_up_only_when_the_operator_says_so() {
    let mut realm = Realm::with_redis();
    crash(&mut realm);
    realm.redis.as_mut().unwrap().kill();
    let refusal = drain(&realm.config, Drain::Once).wait().unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unavailable);
    assert_eq!(drain(&realm.config, Drain::WithoutJournals).wait().unwrap().closed, 1);
    realm.config.redis_url = None;
    realm.start().shutdown().wait().unwrap();
}
