//! `gamenode status`, `migrate` and `player`.

use gamenode::{ErrorKind, Node, starter::Hero};
use serde_json::json;

use crate::{
    cli::{command, fail, json_of, succeed},
    realm::Realm,
    workload::wait_until,
};

fn start_with_ada(realm: &Realm) -> Node {
    let node = realm.start();
    node.players().create(Hero::new("ada@example.com", "Ada\u{1b}[2J").with_id(7)).wait().unwrap();
    node
}

#[test]
fn migrate_makes_the_tables_once() {
    let realm = Realm::embedded();
    // A test's store comes with its tables.
    std::fs::remove_file(realm.folder.path().join("game.db")).unwrap();
    assert!(succeed(&realm, "migrate").contains("applied m20270102_000001_seats"));
    let starter = json!({"applied": ["m20270102_000008_starter_game"]});
    assert_eq!(json_of(&realm, "migrate --starter"), starter);
    assert_eq!(json_of(&realm, "migrate --starter"), json!({"applied": []}));
    assert_eq!(realm.query::<i64>("SELECT COUNT(*) FROM player"), [0]);
}

#[test]
fn status_tells_a_running_node_from_a_dead_one() {
    let realm = Realm::with_redis();
    let node = start_with_ada(&realm);
    let ada = node.players::<Hero>().login(7).wait().unwrap();
    node.board("level").unwrap().loaded().wait().unwrap();
    node.flush().wait().unwrap();
    let status = json_of(&realm, "status");
    assert_eq!(status["seats"][0]["beating"], true);
    assert!(status["seats"][0]["journal_frames"].is_u64(), "{status}");
    assert_eq!(status["tiers"]["player"], json!({"online": 1, "active": 0, "inactive": 0}));
    assert_eq!(status["boards"][0]["entries"], 1, "{status}");

    drop((ada, node));
    let output = command(&realm, "status").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stdout).unwrap().contains("silent"));
    assert!(String::from_utf8(output.stderr).unwrap().contains("gamenode drain"));
}

#[test]
fn an_online_player_is_shown_changed_and_erased_and_the_edits_are_logged() {
    Realm::in_each_mode(|realm| {
        let node = start_with_ada(&realm);
        let (players, level) = (node.players::<Hero>(), node.board("level").unwrap());
        let ada = players.login(7).wait().unwrap();
        assert!(succeed(&realm, "player show 7").contains("Ada\\u{1b}[2J"));
        fail(&realm, "player show 8", 3, &["8"]);
        fail(&realm, "player set 7 glod=1", 2, &["glod", "gold"]);
        fail(&realm, "player set 7 gold", 2, &["COLUMN=VALUE"]);

        // She is still logged in, and SQL may not have this yet.
        ada.update(|hero| hero.profile.gold = 30).wait().unwrap();
        let set = "player set 7 gold+=12 level=9 item[3].count+=2 --by ops --reason refund";
        assert_eq!(
            json_of(&realm, set)[0],
            json!({"column": "gold", "before": "30", "after": "42"})
        );
        assert!(ada.update(|hero| hero.profile.gold = 0).wait().is_err());
        fail(&realm, "player set 7 gold-=2 level=high", 2, &["level"]);
        succeed(&realm, "player set 7 gold-=1");
        let hero = players.login(7).wait().unwrap().read(Hero::clone);
        assert_eq!((hero.profile.gold, hero.items.get(3).unwrap().count), (41, 2));
        let ranked = || level.place(7).wait().is_ok_and(|at| at.is_some_and(|at| at.score == 9.0));
        wait_until("the board shows her level", ranked);
        assert_eq!(json_of(&realm, "player show 7")["player"][0]["level"], 9);

        let line = &json_of(&realm, "player log 7")[1];
        assert_eq!((&line["operator"], &line["reason"]), (&json!("ops"), &json!("refund")));
        assert!(line["outcome"].as_str().unwrap().starts_with("gold: 30 -> 42"), "{line}");
        assert_eq!(
            json_of(&realm, "player export 7")["gamenode_edits"].as_array().unwrap().len(),
            4
        );

        fail(&realm, "player erase 7", 2, &["--yes"]);
        assert_eq!(json_of(&realm, "player erase 7 --yes")["boards_updated"], true);
        assert_eq!(players.login(7).wait().err().unwrap().kind(), ErrorKind::NotFound);
        let log =
            realm.query::<i64>("SELECT COUNT(*) FROM gamenode_edits WHERE outcome = 'erased'");
        assert_eq!((log, json_of(&realm, "player log 7").as_array().unwrap().len()), (vec![1], 1));
        node.shutdown().wait().unwrap();
    });
}

#[test]
fn the_demo_prints_json() {
    let report = json_of(&Realm::embedded(), "demo --players 20 --seconds 0");
    assert_eq!((&report["top"][9]["rank"], &report["work"][0]["count"]), (&json!(10), &json!(20)));
}
