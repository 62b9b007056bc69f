//! Where a login finds a player. SQL is edited behind the node's back, so his gold tells.

use gamenode::{
    ErrorKind, Node,
    starter::{Hero, item},
};

use crate::realm::Realm;

const PLAYED: i64 = 7;
const EDITED: i64 = 1000;

/// Leaves the player in Redis with the gold that he played for, and in SQL with other gold.
fn play_and_leave(realm: &Realm, node: &Node, id: i64) {
    let hero = node.players::<Hero>().login(id).wait().unwrap();
    let update = hero.update(|hero| {
        hero.profile.gold = PLAYED;
        hero.items.extend([item::Model::new(1, 10), item::Model::new(2, 20)]);
    });
    update.wait().unwrap();
    hero.logout().wait().unwrap();
    node.flush().wait().unwrap();
    realm.execute(&format!("UPDATE player SET gold = {EDITED} WHERE id = {id}"));
}

fn gold_at_login(node: &Node, id: i64) -> i64 {
    let hero = node.players::<Hero>().login(id).wait().unwrap().read(Hero::clone);
    assert_eq!(hero.items.iter().map(|item| item.count).collect::<Vec<_>>(), [10, 20]);
    hero.profile.gold
}

fn start(realm: &Realm) -> Node {
    let node = realm.start();
    node.warmed().wait().unwrap();
    for id in [1, 2] {
        node.players().create(Hero::new(id.to_string(), "Name").with_id(id)).wait().unwrap();
    }
    node
}

#[test]
fn a_login_tries_memory_then_redis_then_sql() {
    let mut realm = Realm::with_redis();
    let node = start(&realm);
    play_and_leave(&realm, &node, 1);
    play_and_leave(&realm, &node, 2);
    let redis = realm.redis.as_mut().unwrap();
    assert_eq!(redis.cli(&["HGET", "game:player:{1}", "gold"]), PLAYED.to_string());
    assert_eq!(gold_at_login(&node, 1), PLAYED, "from Redis");
    redis.kill();
    assert_eq!(gold_at_login(&node, 1), PLAYED, "from memory");
    assert_eq!(gold_at_login(&node, 2), EDITED, "from SQL");
    assert_eq!(node.players::<Hero>().login(3).wait().unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn stale_damaged_and_foreign_hashes_are_ignored() {
    let realm = Realm::with_redis();
    let (node, redis) = (start(&realm), realm.redis.as_ref().unwrap());
    play_and_leave(&realm, &node, 1);
    assert_eq!(redis.cli(&["COPY", "game:player:{1}", "stale"]), "1");
    play_and_leave(&realm, &node, 2);
    for damage in [
        "COPY stale game:player:{1} REPLACE",
        "COPY game:player:{2} game:player:{1} REPLACE",
        "HSET game:player:{1} gold 8",
        "HSET game:player:{1} gold many",
        "HSET game:player:{1} stranger 1",
        "HDEL game:player:{1} exp",
        "HDEL game:item:{1} #2",
        "HSET game:item:{1} #2 junk",
        "DEL game:item:{1}",
        "SET game:item:{1} text",
    ] {
        play_and_leave(&realm, &node, 1);
        redis.cli(&damage.split(' ').collect::<Vec<_>>());
        assert_eq!(gold_at_login(&node, 1), EDITED, "after {damage}");
    }
    play_and_leave(&realm, &node, 1);
    assert_eq!(gold_at_login(&node, 1), PLAYED, "the hashes are whole again");
}

#[test]
fn the_hashes_of_a_player_who_was_warmed_with_him_are_not_his() {
    let realm = Realm::with_redis();
    let (node, redis) = (start(&realm), realm.redis.as_ref().unwrap());
    play_and_leave(&realm, &node, 1);
    play_and_leave(&realm, &node, 2);
    node.shutdown().wait().unwrap();
    redis.cli(&["FLUSHALL"]);
    realm.execute("UPDATE player SET gold = id");

    let node = realm.start();
    node.warmed().wait().unwrap();
    assert_eq!(redis.cli(&["COPY", "game:player:{2}", "game:player:{1}", "REPLACE"]), "1");
    assert_eq!(gold_at_login(&node, 1), 1);
}

#[test]
fn a_start_warms_the_active_players_into_a_flushed_redis() {
    let realm = Realm::with_redis();
    let (node, redis) = (start(&realm), realm.redis.as_ref().unwrap());
    play_and_leave(&realm, &node, 1);
    node.shutdown().wait().unwrap();
    redis.cli(&["FLUSHALL"]);
    redis.cli(&["SET", "another-program", "stays"]);

    let node = realm.start();
    node.warmed().wait().unwrap();
    assert_eq!(redis.cli(&["EXISTS", "game:player:{2}"]), "0", "he never logged in");
    assert_eq!(redis.cli(&["GET", "another-program"]), "stays");
    realm.execute("UPDATE player SET gold = 0");
    assert_eq!(gold_at_login(&node, 1), EDITED);
}

#[test]
fn a_load_that_fails_is_an_error_and_not_an_empty_player() {
    let realm = Realm::embedded();
    let node = start(&realm);
    play_and_leave(&realm, &node, 1);
    realm.execute("UPDATE item SET count = 'many' WHERE item_id = 2");
    let players = node.players::<Hero>();
    let (broken, sound) = (players.login(1), players.login(2));
    let error = broken.wait().unwrap_err();
    assert!(error.to_string().contains("item.count"), "{error}");
    sound.wait().unwrap();
    realm.execute("UPDATE item SET count = 20 WHERE item_id = 2");
    assert_eq!(gold_at_login(&node, 1), EDITED);
}
