//! A start names every difference between the structs and the database.

use gamenode::{ErrorKind, PlayerState, Rows};

use super::{entity, start};
use crate::realm::Realm;

entity!(hero, "hero", {
    #[sea_orm(primary_key)]
    pub id: i64,
    pub absent: i32,
    pub name: i32,
    pub gold: i64,
    pub level: Option<i32>,
    pub twice: i32,
});
entity!(pet, "pet", {
    #[sea_orm(primary_key)]
    pub id: i64,
    pub hero_id: i64,
});
entity!(log, "log", {
    #[sea_orm(primary_key)]
    pub hero_id: i64,
});
entity!(ghost, "ghost", {
    #[sea_orm(primary_key)]
    pub hero_id: i64,
});

#[derive(PlayerState)]
struct Wrong {
    hero: hero::Model,
    #[gamenode(owner = "hero_id")]
    pets: Rows<pet::Model>,
    #[gamenode(owner = "hero_id")]
    log: Option<log::Model>,
    #[gamenode(owner = "hero_id")]
    ghost: ghost::Model,
}

#[test]
fn every_mismatch_is_named_at_once() {
    Realm::in_each_mode(|realm| {
        let engine = if realm.mysql.is_some() { "ENGINE MyISAM" } else { "" };
        realm.execute(&format!(
            "CREATE TABLE hero (id BIGINT PRIMARY KEY, name TEXT NOT NULL, gold BIGINT,
                 level INT NOT NULL, twice INT AS (level * 2), vital INT NOT NULL,
                 harmless INT NOT NULL DEFAULT 0);
             CREATE TABLE pet (id BIGINT NOT NULL, hero_id BIGINT NOT NULL, PRIMARY KEY (id, hero_id));
             CREATE TABLE log (hero_id BIGINT NOT NULL UNIQUE) {engine}"
        ));
        let error = start::<Wrong>(&realm).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        let mut expected = vec![
            "hero.absent is in the entity but not in the table",
            "but its field is a signed integer; make the field a String",
            "hero.gold may be NULL",
            "hero.level is NOT NULL",
            "hero.twice is a generated column",
            "hero.vital is NOT NULL without a default",
            "pet has no index that begins with hero_id",
            "pet.id does not auto-increment",
            "pet has the primary key (id, hero_id), but its entity has (id)",
            "log has no primary key",
            "the database has no table ghost",
        ];
        expected.extend(realm.mysql.as_ref().map(|_| "ALTER TABLE `log` ENGINE = InnoDB;"));
        let error = error.to_string();
        expected.iter().for_each(|line| assert!(error.contains(line), "{line} is not in {error}"));
        assert_eq!(error.lines().count(), 1 + expected.len(), "{error}");
    });
}

entity!(held, "held", {
    #[sea_orm(primary_key, auto_increment = false, column_name = "Номер")]
    pub id: i64,
    #[sea_orm(column_name = "Ärger")]
    pub anger: i32,
});

#[derive(PlayerState)]
struct Held {
    held: held::Model,
}

#[test]
fn capitals_beyond_ascii_in_a_columns_name_are_no_mismatch() {
    for realm in [Realm::embedded(), Realm::with_servers()] {
        realm.execute("CREATE TABLE held (`Номер` BIGINT PRIMARY KEY, `Ärger` INT NOT NULL)");
        let node = start::<Held>(&realm).unwrap();
        let players = node.players::<Held>();
        players.create(Held { held: held::Model { id: 7, anger: 1 } }).wait().unwrap();
        players.update(7, |him, _| him.held.anger += 1).wait().unwrap();
        node.shutdown().wait().unwrap();
        assert_eq!(realm.query::<i32>("SELECT `Ärger` FROM held"), [2]);
    }
}
