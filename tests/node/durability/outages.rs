//! A store fails under a busy node.

use std::time::Duration;

use gamenode::{ErrorKind, Node, starter::Hero, starter::item};

use crate::{
    realm::Realm,
    servers::RedisServer,
    workload::{Load, create_players, step, stored_counts, wait_until},
};

/// SQL gets nothing unless the node asks for it, so whatever is lost from the journal shows.
fn start_unhurried(realm: &mut Realm) -> Node {
    realm.config.write_back.quiet_delay = Duration::from_secs(3600);
    realm.config.write_back.max_delay = Duration::from_secs(3600);
    let node = realm.start();
    create_players(&node);
    node
}

/// Plays through `failure`, crashes once the journal is in use again, and finds every update.
fn play_through(failure: impl Fn(&mut RedisServer, &Load)) {
    let mut realm = Realm::with_redis();
    let node = start_unhurried(&mut realm);
    let load = Load::start(&node);
    for _ in 0..2 {
        load.progress();
        failure(realm.redis.as_mut().unwrap(), &load);
        wait_until("updates are acknowledged without SQL", || {
            let before: Vec<i64> = realm.query("SELECT gold FROM player");
            load.progress();
            before == realm.query::<i64>("SELECT gold FROM player")
        });
    }
    let acknowledged = load.stop();
    drop(node);
    assert_ne!(stored_counts(&realm), acknowledged);

    let node = realm.start();
    assert_eq!(stored_counts(&realm), acknowledged);
    node.shutdown().wait().unwrap();
}

#[test]
fn players_play_on_while_redis_is_dead_and_after_it_returns_empty() {
    play_through(|redis, load| {
        redis.kill();
        load.progress();
        redis.restart();
    });
}

#[test]
fn a_flushed_redis_costs_nothing() {
    play_through(|redis, _| assert_eq!(redis.cli(&["FLUSHALL"]), "OK"));
}

#[test]
fn a_redis_that_goes_back_in_time_costs_nothing() {
    play_through(|redis, load| {
        assert_eq!(redis.cli(&["SAVE"]), "OK");
        load.progress();
        redis.restart();
    });
}

#[test]
fn players_play_on_while_redis_is_full_or_stalled() {
    play_through(|redis, load| {
        redis.cli(&["CONFIG", "SET", "maxmemory", "1"]);
        load.progress();
        redis.cli(&["CONFIG", "SET", "maxmemory", "0"]);
        redis.cli(&["CLIENT", "PAUSE", "60000", "WRITE"]);
        load.progress();
        redis.cli(&["CLIENT", "UNPAUSE"]);
    });
}

#[test]
fn an_idle_node_saves_what_redis_has_forgotten() {
    let mut realm = Realm::with_redis();
    let node = start_unhurried(&mut realm);
    let load = Load::start(&node);
    load.progress();
    let acknowledged = load.stop();
    realm.redis.as_mut().unwrap().restart();
    wait_until("SQL has everything", || {
        realm.query::<i64>("SELECT gold FROM player ORDER BY id") == acknowledged
    });
}

#[test]
fn losing_the_node_and_redis_together_leaves_whole_updates() {
    let mut realm = Realm::with_redis();
    let node = start_unhurried(&mut realm);
    let player = node.players::<Hero>().login(1).wait().unwrap();
    step(&player).wait().unwrap();
    node.flush().wait().unwrap();
    step(&player).wait().unwrap();
    drop((node, player));
    realm.redis.as_mut().unwrap().restart();

    let node = realm.start();
    assert!((1..=2).contains(&stored_counts(&realm)[0]));
    node.shutdown().wait().unwrap();
}

#[test]
fn players_play_on_while_mysql_is_dead_until_the_backlog_limit() {
    let mut realm = Realm::with_servers();
    realm.config.write_back.quiet_delay = Duration::ZERO;
    realm.config.limits.backlog_mib = 1;
    let node = realm.start();
    create_players(&node);
    let load = Load::start(&node);
    load.progress();
    realm.mysql.as_mut().unwrap().kill();
    load.progress();
    realm.mysql.as_mut().unwrap().restart();
    load.progress();
    let acknowledged = load.stop();
    node.flush().wait().unwrap();
    assert_eq!(stored_counts(&realm), acknowledged);

    realm.mysql.as_mut().unwrap().kill();
    let players = node.players::<Hero>();
    let (login, sign_up) = (players.login(99), players.create(Hero::new("late", "Late")));
    let hoarder = players.online(1).unwrap();
    let hoard = || {
        hoarder.update(|hero| {
            hero.profile.exp += 1;
            let count = hero.profile.exp;
            hero.items.extend((1..=2000).map(|id| item::Model::new(-id, count)));
        })
    };
    let (accepted, refusal) = (0..1000).find_map(|n| Some((n, hoard().wait().err()?))).unwrap();
    assert!(refusal.is_retryable() && refusal.to_string().contains("backlog_mib"), "{refusal}");
    assert_eq!(hoarder.read(|hero| hero.profile.exp), accepted);
    assert_eq!(login.wait().unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(sign_up.wait().unwrap_err().kind(), ErrorKind::Unavailable);

    realm.mysql.as_mut().unwrap().restart();
    wait_until("updates are taken again", || hoard().wait().is_ok());
    node.shutdown().wait().unwrap();
    let counts = realm.query::<i64>("SELECT count FROM item WHERE item_id < 0");
    assert_eq!(counts, [accepted + 1; 2000]);
}
