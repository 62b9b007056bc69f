//! A schema grows while Redis keeps its hashes and its journal.

use std::{
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    thread,
    time::Duration,
};

use gamenode::{ErrorKind, Node, PlayerState};

use super::{entity, start};
use crate::{realm::Realm, workload::wait_until};

entity!(old_hero, "hero", {
    #[sea_orm(primary_key)]
    pub id: i64,
    pub gold: i64,
});
entity!(new_hero, "hero", {
    #[sea_orm(primary_key)]
    pub id: i64,
    pub gems: i64,
    pub gold: i64,
});
entity!(house, "house", {
    #[sea_orm(primary_key)]
    pub hero_id: i64,
    pub rooms: i64,
});

#[derive(PlayerState)]
struct Old {
    hero: old_hero::Model,
}

#[derive(PlayerState)]
struct New {
    hero: new_hero::Model,
    #[gamenode(owner = "hero_id")]
    house: Option<house::Model>,
}

#[test]
fn old_and_new_builds_take_turns_without_a_flush() {
    let realm = Realm::with_redis();
    realm.execute(
        "CREATE TABLE hero (id INTEGER PRIMARY KEY, gold BIGINT NOT NULL);
         INSERT INTO hero VALUES (1, 0), (2, 0)",
    );
    // The first player is left in sealed hashes, and the second in the journal.
    let play_old = || {
        let node = start::<Old>(&realm).unwrap();
        let earn = |id| node.players::<Old>().update(id, |old, _| old.hero.gold += 1).wait();
        let first = node.players::<Old>().login(1).wait().unwrap();
        earn(1).unwrap();
        first.logout().wait().unwrap();
        node.flush().wait().unwrap();
        let _second = node.players::<Old>().login(2).wait().unwrap();
        earn(2).unwrap();
        drop(node);
    };
    let play_new = |expected: (i64, i64, Option<i64>)| {
        let node = start::<New>(&realm).unwrap();
        for id in [1, 2] {
            let hero = node.players::<New>().login(id).wait().unwrap();
            let rooms = |new: &New| new.house.as_ref().map(|house| house.rooms);
            assert_eq!(hero.read(|new| (new.hero.gold, new.hero.gems, rooms(new))), expected);
            let build = hero.update(|new| {
                new.hero.gems += 1;
                new.house.get_or_insert_default().rooms += 1;
            });
            build.wait().unwrap();
        }
        node.shutdown().wait().unwrap();
    };

    play_old();
    realm.execute(
        "ALTER TABLE hero ADD gems BIGINT NOT NULL DEFAULT 5;
         CREATE TABLE house (hero_id INTEGER PRIMARY KEY, rooms BIGINT NOT NULL)",
    );
    play_new((1, 5, None));
    play_old();
    play_new((2, 6, Some(1)));
}

#[test]
fn a_rolling_deploy_moves_busy_players_to_a_new_schema_without_losing_an_update() {
    let realm = Realm::with_servers();
    realm.execute(
        "CREATE TABLE hero (id BIGINT PRIMARY KEY, gold BIGINT NOT NULL);
         INSERT INTO hero VALUES (1, 0), (2, 0), (3, 0)",
    );
    let (old, earned) = (start::<Old>(&realm).unwrap(), AtomicI64::new(0));
    let play_old = |id| {
        let player = old.players::<Old>().login(id).wait()?;
        loop {
            player.update(|old| old.hero.gold += 1).wait()?;
            earned.fetch_add(1, Relaxed);
            thread::sleep(Duration::from_millis(1));
        }
    };
    let play_new = |new: &Node, id| {
        let player = new.players::<New>().login(id).wait().unwrap();
        let build = player.update(|new| {
            (new.hero.gold, new.hero.gems) = (new.hero.gold + 1, new.hero.gems + 1);
            new.house.get_or_insert_default().rooms += 1;
        });
        build.wait().unwrap();
        earned.fetch_add(1, Relaxed);
    };
    let progress = || {
        let before = earned.load(Relaxed);
        wait_until("the old node plays", || earned.load(Relaxed) > before + 30);
    };
    let new = thread::scope(|scope| {
        let play = |id| {
            scope.spawn(move || {
                let ended: gamenode::Result<()> = play_old(id);
                assert_eq!(ended.unwrap_err().kind(), ErrorKind::Closed);
            })
        };
        let [first, ..] = [1, 2, 3].map(play);
        progress();
        realm.execute(
            "ALTER TABLE hero ADD gems BIGINT NOT NULL DEFAULT 5;
             CREATE TABLE house (hero_id BIGINT PRIMARY KEY, rooms BIGINT NOT NULL)",
        );
        // The first player goes to the new build, and back to the old one.
        let new = start::<New>(&realm).unwrap();
        play_new(&new, 1);
        first.join().unwrap();
        play(1);
        wait_until("he is back", || old.players::<Old>().online(1).is_some());
        progress();
        old.shutdown().wait().unwrap();
        new
    });
    (1..=3).for_each(|id| play_new(&new, id));
    new.shutdown().wait().unwrap();

    let stored: Vec<(i64, i64, i64)> =
        realm.query("SELECT gold, gems, rooms FROM hero JOIN house ON hero_id = id ORDER BY id");
    assert_eq!(stored.iter().map(|row| row.0).sum::<i64>(), earned.into_inner());
    assert_eq!(Vec::from_iter(stored.iter().map(|row| (row.1, row.2))), [(7, 2), (6, 1), (6, 1)]);
}

#[test]
fn a_board_follows_a_row_that_comes_and_goes() {
    let realm = Realm::with_redis();
    let mut config: gamenode::Config =
        "roots.hero = {}\nboards.rooms.score = 'house.rooms'".parse().unwrap();
    (config.database_url, config.redis_url) =
        (realm.config.database_url.clone(), realm.config.redis_url.clone());
    let node = Node::builder(config).players::<New>().create_tables().start().wait().unwrap();
    let players = node.players::<New>();
    let id = players.create(New { hero: Default::default(), house: None }).wait().unwrap();
    for rooms in [Some(3), None, Some(4)] {
        let hero = players.login(id).wait().unwrap();
        let house = rooms.map(|rooms| house::Model { hero_id: 0, rooms });
        hero.update(|new| new.house = house).wait().unwrap();
        let own = node.board("rooms").unwrap().ranking(id, 1).wait().unwrap().own;
        assert_eq!(own.score, rooms.map(|rooms| rooms as f64));
        hero.logout().wait().unwrap();
        node.flush().wait().unwrap();
        let hero = players.login(id).wait().unwrap();
        assert_eq!(hero.read(|new| new.house.as_ref().map(|house| house.rooms)), rooms);
    }
}
