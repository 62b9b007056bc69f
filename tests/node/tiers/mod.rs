//! Players in memory, Redis and SQL.

#[cfg(feature = "cli")]
mod command;
mod holds;
mod last_login;
mod load_order;
mod measures;
mod moves;
mod nodes;

use std::{
    collections::BTreeSet,
    fmt::Debug,
    thread::sleep,
    time::{Duration, Instant},
};

use gamenode::{
    Clock, Node, Player, PlayerId, Players,
    starter::{Hero, item},
};

use crate::realm::Realm;

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(86_400);

/// Waits until `look` finds what is expected.
#[track_caller]
fn settles<T: PartialEq + Debug>(look: impl Fn() -> T, expected: T, what: &str) {
    let started = Instant::now();
    while look() != expected {
        if started.elapsed() > Duration::from_secs(20) {
            return assert_eq!(look(), expected, "{what}");
        }
        sleep(Duration::from_millis(5));
    }
}

/// Creates the players 1 to `count`, each with as much gold as his id and one item.
fn populate(players: &Players<Hero>, count: PlayerId) {
    let create = |id| {
        let mut hero = Hero::new(format!("account{id}"), format!("name{id}")).with_id(id);
        hero.profile.gold = id;
        hero.items.extend([item::Model::new(1, 1)]);
        players.create(hero)
    };
    for created in (1..=count).map(create).collect::<Vec<_>>() {
        created.wait().unwrap();
    }
}

/// The players who have any hash in Redis.
fn cached(realm: &Realm) -> BTreeSet<PlayerId> {
    let keys = realm.redis.as_ref().unwrap().cli(&["KEYS", "game:*"]);
    let id = |key: &str| {
        let id = key.strip_prefix("game:player:{").or(key.strip_prefix("game:item:{"))?;
        Some(id.trim_end_matches('}').parse().unwrap())
    };
    keys.lines().filter_map(id).collect()
}

fn gold(player: &Player<Hero>) -> i64 {
    player.read(|hero| hero.profile.gold)
}

fn start_at(realm: &Realm, clock: &Clock) -> Node {
    Node::builder(realm.config.clone())
        .clock(clock.clone())
        .players::<Hero>()
        .start()
        .wait()
        .unwrap()
}
