//! SQL rejects an acknowledged change: its player freezes, and everybody else plays on.

use std::time::Duration;

use gamenode::{
    ErrorKind, LoginEnd, Node, Parking, Player, Viewer,
    starter::{Hero, item},
};

use crate::{realm::Realm, workload::wait_until};

const CURSED: i32 = 13;

/// Starts a node whose database refuses one item, with the players 1 and 2 at 10 points.
fn start(realm: &Realm) -> (Node, [Player<Hero>; 2]) {
    let node = realm.start();
    realm.execute(if realm.mysql.is_some() {
        "CREATE TRIGGER curse BEFORE INSERT ON item FOR EACH ROW IF NEW.item_id = 13 THEN \
         SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'it is cursed'; END IF"
    } else {
        "CREATE TRIGGER curse BEFORE INSERT ON item WHEN NEW.item_id = 13 \
         BEGIN SELECT RAISE(ABORT, 'it is cursed'); END"
    });
    let players = [1, 2].map(|id| {
        node.players().create(Hero::new(id.to_string(), "Name").with_id(id)).wait().unwrap();
        let player = node.players::<Hero>().login(id).wait().unwrap();
        player.submit("points", 10).wait().unwrap();
        player
    });
    (node, players)
}

fn take_the_cursed_item(player: &Player<Hero>) {
    let update = player.update_with(|hero, tx| {
        hero.profile.gold = 50;
        hero.items.insert(item::Model::new(CURSED, 1));
        tx.submit("points", 99)
    });
    update.wait().unwrap();
}

/// His score, on which the node's index and the zsets must agree.
fn points(realm: &Realm, node: &Node, id: i64) -> f64 {
    node.flush().wait().unwrap();
    let place = node.board("points").unwrap().place(id).wait().unwrap().unwrap();
    let viewer = Viewer::open(realm.config.clone()).wait().unwrap();
    let viewed = viewer.board("points").unwrap().ranking(id, 10).wait().unwrap();
    assert_eq!((viewed.total, viewed.own.rank), (2, Some(place.rank)));
    assert_eq!(viewed.own.score, Some(place.score));
    place.score
}

#[track_caller]
fn assert_frozen(realm: &Realm, node: &Node, id: i64) {
    let players = node.players::<Hero>();
    for error in [players.login(id).wait().err(), players.update(id, |_, _| ()).wait().err()] {
        let error = error.unwrap();
        assert_eq!(error.kind(), ErrorKind::Damaged);
        let text = error.to_string();
        assert!(text.contains("gamenode parked") && text.contains("it is cursed"), "{text}");
    }
    assert_eq!(points(realm, node, id), 10.0);
}

fn log_in_when_thawed(realm: &Realm, node: &Node, id: i64) -> (i64, usize, f64) {
    wait_until("he is thawed", || node.players::<Hero>().login(id).wait().is_ok());
    let hero = node.players::<Hero>().online(id).unwrap().read(Hero::clone);
    (hero.profile.gold, hero.items.len(), points(realm, node, id))
}

#[test]
fn a_player_is_frozen_until_his_changes_are_retried_or_discarded() {
    Realm::in_each_mode(|realm| {
        let (node, [ada, bob]) = start(&realm);
        take_the_cursed_item(&ada);
        // It needs SQL at once, where it must not overtake the change before it.
        ada.update(|hero| hero.profile.nickname = "Witch".into()).wait().unwrap_err();
        assert_eq!(futures_executor::block_on(ada.ended()), LoginEnd::Frozen);
        let error = ada.update(|_| ()).wait().unwrap_err();
        assert!(error.to_string().contains("is frozen"), "{error}");
        bob.update(|hero| hero.profile.gold = 7).wait().unwrap();
        node.flush().wait().unwrap();
        assert_frozen(&realm, &node, 1);
        let stored: Vec<(String, i64)> =
            realm.query("SELECT nickname, gold FROM player ORDER BY id");
        assert_eq!(stored, [("Name".into(), 0), ("Name".into(), 7)]);

        let parking = Parking::open(&realm.config).wait().unwrap();
        parking.discard("player", 1).wait().unwrap();
        assert_eq!(log_in_when_thawed(&realm, &node, 1), (0, 0, 10.0));

        // This time he has left before SQL sees it.
        take_the_cursed_item(&bob);
        bob.logout().wait().unwrap();
        node.flush().wait().unwrap();
        assert_frozen(&realm, &node, 2);
        assert_eq!(parking.retry("player", 2).wait().unwrap_err().kind(), ErrorKind::Invalid);
        realm.execute("DROP TRIGGER curse");
        parking.retry("player", 2).wait().unwrap();
        assert_eq!(log_in_when_thawed(&realm, &node, 2), (50, 1, 99.0));
        node.shutdown().wait().unwrap();
    });
}

#[test]
fn recovery_parks_too_and_the_command_needs_no_node() {
    let mut realm = Realm::with_redis();
    realm.config.write_back.quiet_delay = Duration::from_secs(3600);
    realm.config.write_back.max_delay = Duration::from_secs(3600);
    let (node, [ada, bob]) = start(&realm);
    wait_until("the journal is in use", || {
        bob.update(|hero| hero.profile.exp += 1).wait().unwrap();
        realm.query::<i64>("SELECT MAX(exp) FROM player") != [bob.read(|hero| hero.profile.exp)]
    });
    take_the_cursed_item(&ada);
    ada.update(|hero| hero.profile.gold += 1).wait().unwrap();
    bob.update(|hero| hero.profile.gold = 7).wait().unwrap();
    drop((node, ada, bob));

    let node = realm.start();
    assert_frozen(&realm, &node, 1);
    assert_eq!(realm.query::<i64>("SELECT gold FROM player ORDER BY id"), [0, 7]);
    node.shutdown().wait().unwrap();

    let parked = |args: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_gamenode"));
        command.env_clear().env("GAMENODE_DATABASE_URL", realm.database_url());
        let output = command.arg("parked").args(args).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code().unwrap(), text)
    };
    let says = |args: &[&str], code, part: &str| {
        let (found, text) = parked(args);
        assert!(found == code && text.contains(part), "{args:?} ended with {found}: {text}");
    };
    says(&[], 0, "it is cursed");
    says(&["--json"], 0, r#""id":1"#);
    says(&["show", "1"], 0, "insert item (player_id=1 item_id=13) count=1");
    says(&["discard", "2"], 3, "2 is not frozen");
    says(&["retry", "--all"], 2, "player 1 stays frozen");
    realm.execute("DROP TRIGGER curse");
    says(&["retry", "1"], 0, "Wrote 2 changes of player 1.");
    says(&["list"], 0, "Nothing is parked.");

    let node = realm.start();
    let ada = node.players::<Hero>().login(1).wait().unwrap();
    assert_eq!((ada.read(|hero| hero.profile.gold), points(&realm, &node, 1)), (51, 99.0));
}
