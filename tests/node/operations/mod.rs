//! Trades, keys, receipts and looks, in a game of knights, swords and guilds.

mod bank;
mod find;
mod guilds;
mod limits;
mod once;
mod setbacks;
mod trades;

use std::{fmt::Debug, time::Duration};

use gamenode::{
    Error, ErrorKind, Node, NodeBuilder, Pending, Player, PlayerId, PlayerState, Rows,
    config::BoardConfig,
    starter::{Hero, player},
};

use crate::{entity::entity, realm::Realm};

entity!(sword, "sword", {
    #[sea_orm(primary_key)]
    pub id: i64,
    pub owner: i64,
    pub runes: String,
});
entity!(guild, "guild", {
    #[sea_orm(primary_key)]
    pub id: i64,
    #[sea_orm(unique)]
    pub name: String,
    pub gold: i64,
});
entity!(donor, "donor", {
    #[sea_orm(primary_key, auto_increment = false)]
    pub guild: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub knight: i64,
    pub gold: i64,
});

#[derive(Clone, Debug, PartialEq, PlayerState)]
struct Knight {
    profile: player::Model,
    #[gamenode(owner = "owner")]
    swords: Rows<sword::Model>,
}

#[derive(Clone, Debug, PartialEq, PlayerState)]
struct Guild {
    hall: guild::Model,
    #[gamenode(owner = "guild")]
    donors: Rows<donor::Model>,
}

/// What each knight begins with, beside one sword that has his id.
const PURSE: i64 = 100;

fn knight(id: PlayerId) -> Knight {
    let mut profile = Hero::new(format!("knight{id}"), "Knight").with_id(id).profile;
    profile.gold = PURSE;
    Knight { profile, swords: [sword::Model { id, owner: 0, runes: String::new() }].into() }
}

fn game(realm: &Realm) -> NodeBuilder {
    let mut config = realm.config.clone();
    for (name, column) in [("purses", "player.gold"), ("vaults", "guild.gold")] {
        let mut board = BoardConfig::default();
        board.score = Some(column.into());
        config.boards.insert(name.into(), board);
    }
    Node::builder(config).players::<Knight>().players::<Guild>().create_tables()
}

fn start(realm: &Realm) -> Node {
    game(realm).start().wait().unwrap()
}

/// Creates the knights 1 to `count`, and the guilds 1 and 2.
fn populate(node: &Node, count: PlayerId) {
    let mut created = Vec::from_iter((1..=count).map(|id| node.players().create(knight(id))));
    for id in [1, 2] {
        let hall = guild::Model { id, name: format!("guild{id}"), gold: 0 };
        created.push(node.players().create(Guild { hall, donors: Rows::new() }));
    }
    created.into_iter().for_each(|created| _ = created.wait().unwrap());
}

/// Leaves changes in the journal until somebody asks for them to reach SQL.
fn defer_write_back(realm: &mut Realm) {
    let write_back = &mut realm.config.write_back;
    [write_back.quiet_delay, write_back.max_delay] = [Duration::from_secs(600); 2];
}

/// A node's first updates are acknowledged by SQL, until it has opened its journal.
fn await_journal(realm: &Realm, knight: &Player<Knight>) {
    let stored = format!("SELECT exp FROM player WHERE id = {}", knight.id());
    gamenode::testkit::eventually(|| {
        knight.update(|knight| knight.profile.exp += 1).wait().unwrap();
        realm.redis.is_none() || realm.query::<i64>(&stored) != [knight.read(|k| k.profile.exp)]
    });
}

fn login(node: &Node, id: PlayerId) -> Player<Knight> {
    node.players().login(id).wait().unwrap()
}

fn gold(node: &Node, id: PlayerId) -> i64 {
    node.players().look(id, |knight: &Knight| knight.profile.gold).wait().unwrap()
}

fn pay(from: &mut Knight, to: &mut Knight, gold: i64) {
    from.profile.gold -= gold;
    to.profile.gold += gold;
}

#[track_caller]
fn assert_refused<T: Debug>(call: Pending<T>, kind: ErrorKind, words: &str) {
    let error: Error = call.wait().unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}
