//! A game whose tables have unique slots and cascading foreign keys.

use gamenode::{
    ErrorKind, Node, Player, PlayerState, Rows,
    starter::{Hero, player},
};

use crate::{entity::entity, realm::Realm};

entity!(bag, "bag", {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub owner: i64,
});
entity!(gear, "gear", {
    #[sea_orm(primary_key, auto_increment = false)]
    pub owner: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i32,
    pub bag: i64,
    pub slot: i32,
});
entity!(gem, "gem", {
    #[sea_orm(primary_key, auto_increment = false)]
    pub owner: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i32,
    pub gear: i32,
    pub pouch: Option<i64>,
    pub beside: Option<i32>,
});

const SCHEMA: &str = "
    CREATE TABLE bag (id BIGINT NOT NULL PRIMARY KEY, owner BIGINT NOT NULL);
    CREATE INDEX bag_owner ON bag (owner);
    CREATE TABLE gear (owner BIGINT NOT NULL, id INT NOT NULL, bag BIGINT NOT NULL,
        slot INT NOT NULL CHECK (slot BETWEEN 0 AND 1), polish INT NOT NULL DEFAULT 0,
        PRIMARY KEY (owner, id), UNIQUE (owner, bag, slot),
        FOREIGN KEY (owner) REFERENCES player (id) ON DELETE CASCADE,
        FOREIGN KEY (bag) REFERENCES bag (id) ON DELETE CASCADE);
    CREATE TABLE gem (owner BIGINT NOT NULL, id INT NOT NULL, gear INT NOT NULL, pouch BIGINT,
        beside INT, PRIMARY KEY (owner, id),
        FOREIGN KEY (owner, gear) REFERENCES gear (owner, id) ON DELETE CASCADE,
        FOREIGN KEY (pouch) REFERENCES bag (id) ON DELETE SET NULL,
        FOREIGN KEY (owner, beside) REFERENCES gem (owner, id))";

#[derive(Clone, Debug, PartialEq, PlayerState)]
struct Packer {
    profile: player::Model,
    #[gamenode(owner = "owner")]
    bags: Rows<bag::Model>,
    #[gamenode(owner = "owner")]
    gear: Rows<gear::Model>,
    #[gamenode(owner = "owner")]
    gems: Rows<gem::Model>,
}

fn start(realm: &Realm) -> Node {
    Node::builder(realm.config.clone()).players::<Packer>().start().wait().unwrap()
}

/// He has the bags 1, which is full, and 2. Each piece of gear has a gem with a pouch in bag 2.
fn sign_up(realm: &Realm) -> (Node, Player<Packer>) {
    realm.start().shutdown().wait().unwrap();
    realm.execute(SCHEMA);
    let node = start(realm);
    let gem = |id, beside| gem::Model { owner: 0, id, gear: id, pouch: Some(2), beside };
    let packer = Packer {
        profile: Hero::new("ada", "Ada").profile,
        bags: [1, 2].map(|id| bag::Model { id, owner: 0 }).into(),
        gear: [1, 2].map(|id| gear::Model { owner: 0, id, bag: 1, slot: id - 1 }).into(),
        gems: [gem(1, Some(2)), gem(2, None)].into(),
    };
    let id = node.players().create(packer).wait().unwrap();
    let player = node.players().login(id).wait().unwrap();
    (node, player)
}

#[track_caller]
fn assert_sql_agrees(realm: &Realm, node: &Node, player: &Player<Packer>) {
    node.flush().wait().unwrap();
    let packer = player.read(Packer::clone);
    let bags = Vec::from_iter(packer.bags.iter().map(|bag| bag.id));
    assert_eq!(realm.query::<i64>("SELECT id FROM bag ORDER BY id"), bags);
    let gear = Vec::from_iter(packer.gear.iter().map(|g| (g.owner, g.id, g.bag, g.slot)));
    let text = "SELECT owner, id, bag, slot FROM gear ORDER BY id";
    assert_eq!(realm.query::<(i64, i32, i64, i32)>(text), gear);
    let gems = Vec::from_iter(packer.gems.iter().map(|gem| (gem.id, gem.pouch)));
    assert_eq!(realm.query::<(i32, Option<i64>)>("SELECT id, pouch FROM gem ORDER BY id"), gems);
}

fn swap(packer: &mut Packer) {
    packer.gear.iter_mut().for_each(|gear| gear.slot = 1 - gear.slot);
}

#[test]
fn slots_swap_and_deletions_cascade_alike_in_memory_and_in_sql() {
    Realm::in_each_mode(|realm| {
        let (node, ada) = sign_up(&realm);
        realm.execute("UPDATE gear SET polish = id");
        ada.update(swap).wait().unwrap();
        assert_sql_agrees(&realm, &node, &ada);
        assert_eq!(realm.query::<i32>("SELECT polish FROM gear ORDER BY slot"), [2, 1]);

        let refusal = |edit: fn(&mut Packer)| ada.update(edit).wait().unwrap_err();
        let taken = refusal(|packer| packer.gear.get_mut(1).unwrap().slot = 0);
        assert_eq!(taken.kind(), ErrorKind::Conflict);
        let nowhere = refusal(|packer| packer.gear.get_mut(1).unwrap().bag = 9);
        assert_eq!(nowhere.kind(), ErrorKind::Invalid);
        let orphan = refusal(|packer| _ = packer.gems.remove(2));
        assert!(orphan.to_string().contains("a row of gem points to"), "{orphan}");

        let repack = ada.update(|packer| {
            packer.gear.iter_mut().for_each(|gear| gear.bag = 2);
            swap(packer);
            packer.bags.remove(1);
        });
        repack.wait().unwrap();
        assert_sql_agrees(&realm, &node, &ada);

        // In one batch: a gem's gear goes, and other gear comes under the same key.
        let lose = ada.update(|packer| packer.gear.remove(1).is_some());
        let gear = gear::Model { owner: 0, id: 1, bag: 2, slot: 0 };
        let find = ada.update(|packer| packer.gear.insert(gear).is_none());
        assert_eq!((lose.wait(), find.wait()), (Ok(true), Ok(true)));
        assert_sql_agrees(&realm, &node, &ada);
        assert_eq!(realm.query::<i32>("SELECT polish FROM gear ORDER BY id"), [0, 2]);

        let shed = ada.update(|packer| {
            packer.bags.insert(bag::Model { id: 3, owner: 0 });
            packer.gear.get_mut(2).unwrap().bag = 3;
            packer.bags.remove(2);
        });
        shed.wait().unwrap();
        let left = ada.read(|packer| (packer.gear.len(), packer.gems.get(2).unwrap().pouch));
        assert_eq!(left, (1, None));
        assert_sql_agrees(&realm, &node, &ada);
    });
}

#[test]
fn a_swap_goes_through_the_journal_and_a_build_with_other_tables_replays_it() {
    let mut realm = Realm::with_redis();
    realm.config.write_back.quiet_delay = std::time::Duration::from_secs(3600);
    realm.config.write_back.max_delay = realm.config.write_back.quiet_delay;
    let (node, ada) = sign_up(&realm);
    crate::workload::wait_until("the journal is in use", || {
        ada.update(|packer| packer.profile.gold += 1).wait().unwrap();
        realm.query::<i64>("SELECT gold FROM player") != [ada.read(|p| p.profile.gold)]
    });
    let update = ada.update(|packer| {
        swap(packer);
        packer.gems.insert(gem::Model { owner: 0, id: 3, gear: 1, pouch: None, beside: None });
    });
    update.wait().unwrap();
    drop((node, ada));
    assert_eq!(realm.query::<i32>("SELECT id FROM gear ORDER BY slot"), [1, 2]);

    realm.execute("ALTER TABLE gem ADD COLUMN shine INT NOT NULL DEFAULT 5");
    realm.start().shutdown().wait().unwrap();
    assert_eq!(realm.query::<i32>("SELECT id FROM gear ORDER BY slot"), [2, 1]);
    assert_eq!(realm.query::<i32>("SELECT shine FROM gem WHERE id = 3"), [5]);
}
