//! New rows get ids that nobody else is given.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use gamenode::{ErrorKind, Player, PlayerState, Result, Rows};
use itertools::Itertools;

use super::{entity, start};
use crate::realm::Realm;

entity!(hero, "hero", {
    #[sea_orm(primary_key)]
    pub id: i64,
});
entity!(loot, "loot", {
    #[sea_orm(primary_key)]
    pub id: i32,
    pub hero_id: i64,
    pub worth: i32,
});

#[derive(Default, PlayerState)]
struct Looter {
    hero: hero::Model,
    #[gamenode(owner = "hero_id")]
    loot: Rows<loot::Model>,
}

fn loot() -> loot::Model {
    loot::Model { worth: 10, ..Default::default() }
}

/// The ids are short, so that a block of them is too. The CHECK refuses made-up trial rows.
fn create_tables(realm: &Realm) {
    let (id, owner) = match realm.mysql {
        Some(_) => ("MEDIUMINT PRIMARY KEY AUTO_INCREMENT", "BIGINT PRIMARY KEY AUTO_INCREMENT"),
        None => ("INTEGER PRIMARY KEY AUTOINCREMENT", "INTEGER PRIMARY KEY"),
    };
    realm.execute(&format!(
        "CREATE TABLE hero (id {owner});
         CREATE TABLE loot (id {id}, hero_id BIGINT NOT NULL, worth INT NOT NULL CHECK (worth > 5),
             FOREIGN KEY (hero_id) REFERENCES hero (id));
         CREATE INDEX by_hero ON loot (hero_id);
         INSERT INTO hero VALUES (1), (2);
         INSERT INTO loot (hero_id, worth) VALUES (2, 6)"
    ));
}

/// Adds `count` rows in one update, trying again while ids are short.
fn add(hero: &Player<Looter>, count: usize) -> Vec<i32> {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        let added = hero.update(move |hero| -> Result<Vec<i32>> {
            (0..count).map(|_| Ok(hero.loot.add(loot())?.id)).collect()
        });
        match added.wait() {
            Err(error) if error.is_retryable() && Instant::now() < deadline => thread::yield_now(),
            added => return added.unwrap(),
        }
    }
}

#[test]
fn ids_are_unique_across_restarts_and_other_programs() {
    let insert = "INSERT INTO loot (hero_id, worth) VALUES (2, 6), (2, 6), (2, 6);";
    for mut realm in [Realm::with_redis(), Realm::with_servers()] {
        create_tables(&realm);
        let (mut ids, done) = (Vec::new(), AtomicBool::new(false));
        thread::scope(|scope| {
            let other_program = scope.spawn(|| {
                let mut statements = 0;
                while !done.load(Relaxed) && statements < 300 {
                    realm.execute(&insert.repeat(10));
                    statements += 10;
                }
            });
            for _ in 0..2 {
                let node = start::<Looter>(&realm).unwrap();
                let hero = node.players().login(1).wait().unwrap();
                (0..30).for_each(|_| ids.append(&mut add(&hero, 100)));
            }
            done.store(true, Relaxed);
            other_program.join().unwrap();
        });
        // The last node's rows are only in the journal while the server forgets what it may.
        let own = "SELECT id FROM loot WHERE hero_id = 1 ORDER BY id";
        assert!(realm.query::<i32>(own).len() < ids.len());
        if let Some(mysql) = &mut realm.mysql {
            mysql.kill();
            mysql.restart();
        }
        realm.execute(insert);
        start::<Looter>(&realm).unwrap().shutdown().wait().unwrap();
        assert_eq!(realm.query::<i32>(own), ids);
    }
}

#[test]
fn two_live_nodes_never_give_out_the_same_id() {
    // Each needs several blocks on MySQL, and a second one in stock on SQLite.
    for (realm, updates) in [(Realm::with_redis(), 18), (Realm::with_servers(), 10)] {
        create_tables(&realm);
        let nodes = [(); 2].map(|()| start::<Looter>(&realm).unwrap());
        let ids = thread::scope(|scope| {
            let hoard = |node: &gamenode::Node, id| {
                let hero = node.players().login(id).wait().unwrap();
                scope.spawn(move || (0..updates).flat_map(|_| add(&hero, 500)).collect_vec())
            };
            [hoard(&nodes[0], 1), hoard(&nodes[1], 2)].map(|hoard| hoard.join().unwrap())
        });
        nodes.iter().for_each(|node| node.shutdown().wait().unwrap());
        for (hero, ids) in (1..).zip(ids) {
            let own = format!("SELECT id FROM loot WHERE hero_id = {hero} AND id > 1 ORDER BY id");
            assert_eq!(realm.query::<i32>(&own), ids);
        }
    }
}

#[test]
fn ids_follow_the_servers_step_and_survive_a_counter_that_goes_back() {
    let realm = Realm::with_servers();
    realm.execute("SET GLOBAL auto_increment_increment = 3, GLOBAL auto_increment_offset = 2");
    create_tables(&realm);
    let mut ids = Vec::new();
    for _ in 0..2 {
        let node = start::<Looter>(&realm).unwrap();
        let hero = node.players().login(1).wait().unwrap();
        ids.append(&mut add(&hero, 5));
        hero.update(|hero| hero.loot = Rows::new()).wait().unwrap();
        node.shutdown().wait().unwrap();
        realm.execute("ALTER TABLE loot AUTO_INCREMENT = 1");
    }
    assert!(ids.iter().all(|id| id % 3 == 2) && ids.iter().all_unique(), "{ids:?}");

    // A new player may need more ids than there are in stock.
    let node = start::<Looter>(&realm).unwrap();
    let rich = Looter { loot: (0..1500).map(|_| loot()).collect(), ..Default::default() };
    let id = node.players().create(rich).wait().unwrap();
    assert_eq!(
        node.players::<Looter>().login(id).wait().unwrap().read(|hero| hero.loot.len()),
        1500
    );
}

#[test]
fn an_id_of_the_games_choice_is_judged_by_sql_and_never_handed_out() {
    let realm = Realm::embedded();
    create_tables(&realm);
    let node = start::<Looter>(&realm).unwrap();
    let hero = node.players::<Looter>().login(1).wait().unwrap();
    let choose = |id| hero.update(move |hero| hero.loot.extend([loot::Model { id, ..loot() }]));
    assert_eq!(choose(1).wait().unwrap_err().kind(), ErrorKind::Conflict);
    choose(3).wait().unwrap();
    hero.update(|hero| hero.loot.extend([loot(), loot()])).wait().unwrap();
    assert_eq!(hero.read(|hero| hero.loot.iter().map(|loot| loot.id).collect_vec()), [2, 3, 4]);
    let again = hero.update(|hero| hero.loot.add(loot::Model { id: 4, ..loot() }).map(drop));
    assert_eq!(again.wait().unwrap_err().kind(), ErrorKind::Conflict);
}
