//! Comparing Redis with SQL while a node runs.

use std::time::Duration;

use gamenode::{
    operate::{self, Check, Checked},
    starter::Hero,
};

use crate::{
    realm::Realm,
    workload::{Load, PLAYERS, create_players, step, wait_until},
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

#[test]
fn an_edit_behind_the_node_and_a_moved_member_are_found_and_repaired() {
    let realm = quick_realm();
    let (node, redis) = (realm.start(), realm.redis.as_ref().unwrap());
    create_players(&node);
    for id in PLAYERS {
        let player = node.players().login(id).wait().unwrap();
        step(&player).wait().unwrap();
        player.logout().wait().unwrap();
    }
    node.flush().wait().unwrap();
    wait_until("the players are released", || check(&realm, Check::Report).hashes[0].same == 6);

    realm.execute("UPDATE player SET gold = 77 WHERE id = 2; DELETE FROM item WHERE player_id = 4");
    redis.cli(&["HSET", "game:player:{5}", "gold", "1000"]);
    let bucket = redis.cli(&["LINDEX", "game:board:{points}:buckets", "0"]);
    let promote = "redis.call('ZINCRBY', KEYS[1], -9, redis.call('ZRANGE', KEYS[1], -1, -1)[1])";
    redis.cli(&["EVAL", promote, "1", &bucket]);

    let found = check(&realm, Check::Repair);
    assert_eq!((&*found.hashes[0].wrong, found.hashes[0].unusable), (&[2, 4][..], 1));
    let boards: Vec<_> = found.boards.iter().map(|board| (board.missing, board.ghosts)).collect();
    assert_eq!(boards, [(0, 0), (1, 1)]);

    node.flush().wait().unwrap();
    let mended = check(&realm, Check::Report);
    assert_eq!((mended.differences(), mended.boards[1].scores), (0, 6));
    let player = node.players::<Hero>().login(2).wait().unwrap();
    assert_eq!(player.read(|hero| hero.profile.gold), 77);
}
