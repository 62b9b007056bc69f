//! Comparing Redis with SQL while a node runs.

use std::time::Duration;

use gamenode::operate::{self, Check, Checked};

use crate::{
    realm::Realm,
    workload::{Load, create_players},
};

fn quick_realm() -> Realm {
    let mut realm = Realm::with_redis();
    realm.config.write_back.quiet_delay = Duration::from_millis(100);
    realm.config.write_back.max_delay = Duration::from_millis(200);
    realm
}

fn check(realm: &Realm, how: Check) -> Checked {
    operate::check(&realm.config, how).wait().unwrap()
}

#[test]
fn changes_on_their_way_are_no_differences() {
    let mut realm = quick_realm();
    realm.config.boards.get_mut("points").unwrap().bucket_size = 2;
    let node = realm.start();
    create_players(&node);
    let load = Load::start(&node);
    load.progress();
    node.flush().wait().unwrap();
    for _ in 0..3 {
        let checked = check(&realm, Check::Report);
        assert_eq!(checked.differences(), 0, "{checked:?}");
        assert!(checked.boards.iter().all(|board| board.scores == 6), "{checked:?}");
    }
    load.stop();
}
