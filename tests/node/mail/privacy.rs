//! Exporting and erasing a player.

use gamenode::{LoginEnd, Player, Privacy, Viewer, starter::item, testkit::eventually};
use serde_json::json;

use super::{logs::purchase, *};

/// Logs in a new player who has rows in every table, and scores in the open season.
fn veteran(node: &Node, name: &str) -> Player<Hero> {
    let hero = node.players::<Hero>().login(create(node, name)).wait().unwrap();
    let (id, receipt) = (hero.id(), name.to_owned());
    let played = hero.update_with(move |hero, tx| {
        hero.items.insert(item::Model::new(7, 2));
        tx.log(purchase("axe"))?;
        tx.once("first", |tx| tx.claim_receipt(&receipt))?;
        tx.submit("arena", -id)
    });
    played.wait().unwrap();
    assert_eq!(node.mail().ask(id, Gift(5)).wait(), Ok(5));
    hero
}

fn with_arena(mut realm: Realm) -> Realm {
    realm.config.boards.extend("[boards.arena]".parse::<Config>().unwrap().boards);
    realm
}

/// How many rows of any table have the player's id.
fn traces(realm: &Realm, id: PlayerId) -> usize {
    let tables = [
        ("id", &["player", "gamenode_presence", "gamenode_frozen"][..]),
        ("player_id", &["item"]),
        ("buyer", &["purchase"]),
        ("player", &["game_ranking", "game_standing", "gamenode_mail"]),
        ("player", &["gamenode_once", "gamenode_receipts"]),
    ];
    let selects = tables.iter().flat_map(|(column, tables)| {
        tables
            .iter()
            .map(move |table| format!("SELECT {column} FROM {table} WHERE {column} = {id}"))
    });
    realm.query::<i64>(&selects.collect::<Vec<_>>().join(" UNION ALL ")).len()
}

fn ranked(board: &gamenode::Board) -> Option<Vec<(u64, PlayerId)>> {
    let places = board.places(0, 10).wait().ok()?;
    Some(places.iter().map(|place| (place.rank, place.id)).collect())
}

#[test]
fn a_player_is_exported_and_then_erased_from_everywhere() {
    Realm::in_each_mode(|realm| {
        let realm = with_arena(realm);
        let (node, other) = (start(&realm), start(&realm));
        let (ada, bo) = (veteran(&node, "ada"), veteran(&other, "bo"));
        let (id, arena) = (ada.id(), node.board("arena").unwrap());
        arena.close_season().wait().unwrap();
        ada.submit("arena", 9).wait().unwrap();
        node.flush().wait().unwrap();
        realm.execute("ALTER TABLE player ADD COLUMN photo BLOB");
        realm.execute("UPDATE player SET photo = x'00FF'");

        let privacy = Privacy::open(&realm.config).wait().unwrap();
        let export = privacy.export("player", id).wait().unwrap();
        assert_eq!(export["player"][0]["account"], "ada");
        assert_eq!(export["player"][0]["photo"], "00FF");
        assert_eq!(export["item"], json!([{ "player_id": id, "item_id": 7, "count": 2 }]));
        let tables = export.as_object().unwrap().values();
        let rows: usize = tables.map(|rows| rows.as_array().unwrap().len()).sum();
        assert_eq!((rows, ada.end_reason()), (traces(&realm, id), None));

        let (kept, unflushed) = (traces(&realm, bo.id()), ada.submit("arena", 10));
        let erased = privacy.erase("player", id).wait().unwrap();
        assert_eq!((unflushed.wait(), erased.rows), (Ok(()), rows as u64));
        assert_eq!(ada.end_reason(), Some(LoginEnd::Evicted));
        assert_eq!(kind(ada.submit("arena", 11).wait()), ErrorKind::Closed);
        assert_eq!(kind(other.players::<Hero>().login(id).wait()), ErrorKind::NotFound);
        assert_eq!(kind(other.mail().send(id, Gift(1)).wait()), ErrorKind::NotFound);
        let late = bo.update_with(move |_, tx| tx.send(id, Gift(1))).wait().unwrap();
        assert_eq!(kind(other.mail().reply(&late).wait()), ErrorKind::NotFound);
        assert_eq!((traces(&realm, id), traces(&realm, bo.id())), (0, kept));
        assert_eq!(kind(privacy.export("player", id).wait()), ErrorKind::NotFound);
        assert_eq!(privacy.erase("player", id).wait().unwrap().rows, 0);

        let viewer = Viewer::open(realm.config.clone()).wait().unwrap();
        for level in [node.board("level"), other.board("level"), viewer.board("level")] {
            eventually(|| ranked(level.as_ref().unwrap()) == Some(vec![(1, bo.id())]));
        }
        eventually(|| ranked(&viewer.board("arena").unwrap()) == Some(vec![]));
        assert_eq!(ranked(&arena.season(1)), Some(vec![(2, bo.id())]));
        let receipt = bo.update_with(|_, tx| tx.claim_receipt("ada"));
        assert_eq!(kind(receipt.wait()), ErrorKind::Conflict);
        if let Some(redis) = &realm.redis {
            let mut redis = redis::Client::open(redis.url()).unwrap();
            let mut keys = |id| redis::cmd("KEYS").arg(format!("*{{{id}}}")).query(&mut redis);
            assert_eq!(keys(id), Ok(Vec::<String>::new()));
            eventually(|| keys(bo.id()).unwrap().len() == 2);
            for notes in [0, 1].map(|turn| format!("game:board:{{arena}}:recent:{turn}")) {
                eventually(|| redis::cmd("HEXISTS").arg(&notes).arg(id).query(&mut redis) == Ok(0));
            }
        }
    });
}

#[test]
fn erasing_waits_for_a_dead_nodes_journal_and_needs_no_running_node() {
    let mut realm = with_arena(Realm::with_redis());
    realm.config.tiers.handover_timeout = std::time::Duration::from_secs(1);
    let node = start(&realm);
    let (ada, bo) = (veteran(&node, "ada"), veteran(&node, "bo").id());
    ada.update(|hero| _ = hero.items.insert(item::Model::new(8, 1))).wait().unwrap();
    let id = ada.id();
    drop((ada, node));
    let privacy = Privacy::open(&realm.config).wait().unwrap();
    assert_eq!(kind(privacy.erase("player", id).wait()), ErrorKind::Unavailable);

    start(&realm).shutdown().wait().unwrap();
    assert!(!privacy.erase("player", id).wait().unwrap().boards_updated);
    let _node = start(&realm);
    let arena = Viewer::open(realm.config.clone()).wait().unwrap().board("arena").unwrap();
    eventually(|| ranked(&arena) == Some(vec![(1, bo)]));
    assert_eq!(traces(&realm, id), 0);
    assert_eq!(kind(privacy.erase("player", 99).wait()), ErrorKind::NotFound);
    assert_eq!(kind(privacy.erase("nobody", id).wait()), ErrorKind::Invalid);
}

#[test]
fn parked_changes_are_exported_and_erased_too() {
    let realm = Realm::embedded();
    let node = start(&realm);
    realm.execute("CREATE TRIGGER no BEFORE INSERT ON item BEGIN SELECT RAISE(ABORT, 'no'); END");
    let (players, id) = (node.players::<Hero>(), create(&node, "ada"));
    drop(players.update(id, |hero, _| _ = hero.items.insert(item::Model::new(8, 1))).wait());
    let privacy = Privacy::open(&realm.config).wait().unwrap();
    let parked = json!([format!("insert item (player_id={id} item_id=8) count=1")]);
    eventually(|| privacy.export("player", id).wait().unwrap()["gamenode_parked"] == parked);
    privacy.erase("player", id).wait().unwrap();
    assert_eq!(realm.query::<i64>("SELECT COUNT(*) FROM gamenode_parked"), [0]);
    assert_eq!(traces(&realm, id), 0);

    players.create(Hero::new("ada", "Ada").with_id(id)).wait().unwrap();
    assert_eq!(node.mail().ask(id, Gift(1)).wait(), Ok(1));
}

#[test]
fn the_receipts_of_an_erased_player_do_not_go_to_player_zero() {
    let realm = with_arena(Realm::embedded());
    let node = start(&realm);
    realm.execute("INSERT INTO player VALUES (0, 'zero', 'Zero', 1, 0, 0)");
    let zero = node.players::<Hero>().update(0, |_, tx| tx.claim_receipt("0"));
    zero.wait().unwrap();
    let privacy = Privacy::open(&realm.config).wait().unwrap();
    privacy.erase("player", veteran(&node, "ada").id()).wait().unwrap();
    let export = privacy.export("player", 0).wait().unwrap();
    assert_eq!(export["gamenode_receipts"].as_array().unwrap().len(), 1);
}
