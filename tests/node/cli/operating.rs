//! `gamenode status`, `migrate`, `drain`, `check` and `player`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gamenode::{ErrorKind, LoginEnd, Node, starter::Hero};
use serde_json::json;

use crate::{
    cli::{command, fail, json_of, succeed},
    realm::Realm,
    workload::{PLAYERS, create_players, step, wait_until},
};

/// The exit code, the output and the messages.
fn outcome(realm: &Realm, words: &str) -> (i32, String, String) {
    let output = command(realm, words).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn start_with_ada(realm: &Realm) -> Node {
    let node = realm.start();
    node.players().create(Hero::new("ada@example.com", "Ada\u{1b}[2J").with_id(7)).wait().unwrap();
    node
}

#[test]
fn migrate_makes_the_tables_once() {
    Realm::in_each_mode(|realm| {
        // A test's store comes with its tables.
        std::fs::remove_file(realm.folder.path().join("game.db")).unwrap();
        assert!(succeed(&realm, "migrate").contains("000001_seats\n"));
        let applied = json_of(&realm, "migrate --starter")["applied"].to_string();
        assert!(applied.contains("starter_game") && !applied.contains(','), "{applied}");
        assert_eq!(json_of(&realm, "migrate --starter"), json!({"applied": []}));
        assert_eq!(realm.query::<i64>("SELECT COUNT(*) FROM player"), [0]);
    });
}

#[test]
fn status_tells_a_running_node_from_a_dead_one_until_it_is_drained() {
    let mut realm = Realm::with_servers();
    fail(&realm, "status", 2, &["no node has run"]);
    let node = start_with_ada(&realm);
    let ada = node.players::<Hero>().login(7).wait().unwrap();
    node.board("level").unwrap().loaded().wait().unwrap();
    node.flush().wait().unwrap();
    wait_until("the node is seen beating", || {
        json_of(&realm, "status")["seats"][0]["beating"] == true
    });
    let status = json_of(&realm, "status");
    assert!(status["seats"][0]["journal_frames"].is_u64(), "{status}");
    assert_eq!(status["tiers"]["player"], json!({"online": 1, "active": 0, "inactive": 0}));
    assert_eq!(status["boards"][0]["entries"], 1, "{status}");

    ada.update(|hero| hero.profile.gold = 5).wait().unwrap();
    drop((ada, node));
    let (code, table, advice) = outcome(&realm, "status");
    assert!(code == 1 && table.contains("silent") && advice.contains("gamenode drain"), "{table}");
    assert_eq!(succeed(&realm, "drain"), "closed=1 running=0\n");
    assert_eq!(realm.query::<i64>("SELECT gold FROM player"), [5]);
    assert!(succeed(&realm, "status").contains("No node is running"));

    realm.redis.as_mut().unwrap().kill();
    let (code, table, advice) = outcome(&realm, "status");
    assert!(code == 1 && table.contains("Inactive") && advice.contains("Redis"), "{advice}");
}

#[test]
fn a_watching_drain_closes_each_node_that_dies() {
    let realm = Realm::with_redis();
    let mut node = start_with_ada(&realm);
    let mut drain = command(&realm, "drain --watch").spawn().unwrap();
    let watched = catch_unwind(AssertUnwindSafe(|| {
        for gold in [1, 2] {
            node.players::<Hero>().update(7, move |ada, _| ada.profile.gold = gold).wait().unwrap();
            drop(node);
            let open = "SELECT seat FROM gamenode_seat WHERE journal_epoch <> 0";
            wait_until("the seat is closed", || realm.query::<i32>(open).is_empty());
            assert_eq!(realm.query::<i64>("SELECT gold FROM player"), [gold]);
            node = realm.start();
        }
    }));
    drop((drain.kill(), drain.wait()));
    watched.unwrap();
}

#[test]
fn check_prints_what_the_manual_shows_and_repairs_it() {
    let realm = Realm::with_servers();
    let (node, redis) = (realm.start(), realm.redis.as_ref().unwrap());
    // It only shortens the watch on a score that differs.
    let settings = "[write_back]\nquiet_delay = '100ms'\nmax_delay = '100ms'";
    std::fs::write(realm.folder.path().join("quick.toml"), settings).unwrap();
    let check = |more: &str| outcome(&realm, &format!("check --config quick.toml{more}"));
    create_players(&node);
    for id in PLAYERS {
        let player = node.players().login(id).wait().unwrap();
        step(&player).wait().unwrap();
        player.logout().wait().unwrap();
    }
    node.flush().wait().unwrap();
    wait_until("the players are released", || check("").1.contains("same=6"));

    realm.execute("UPDATE player SET gold = 77 WHERE id = 2; DELETE FROM item WHERE player_id = 4");
    redis.cli(&["HSET", "game:player:{5}", "gold", "1000"]);
    let bucket = redis.cli(&["LINDEX", "game:board:{points}:buckets", "0"]);
    let promote = "redis.call('ZINCRBY', KEYS[1], -9, redis.call('ZRANGE', KEYS[1], -1, -1)[1])";
    redis.cli(&["EVAL", promote, "1", &bucket]);

    let manual = include_str!("../../../docs/durability.md");
    for (more, wanted) in [("", 1), (" --repair", 0)] {
        let (code, findings, verdict) = check(more);
        let sample = format!("$ gamenode check{more}\n{findings}{verdict}");
        assert!(code == wanted && manual.contains(&sample), "{code} from {sample}");
    }
    wait_until("the zsets are built", || check("").1.contains("board points: scores=6"));
    let (code, report, _) = check(" --json");
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!((code, &report["hashes"][0]["wrong"]), (0, &json!([])));
    let player = node.players::<Hero>().login(2).wait().unwrap();
    assert_eq!(player.read(|hero| hero.profile.gold), 77);
    fail(&Realm::embedded(), "check", 2, &["redis_url"]);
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
        assert_eq!(ada.update(|hero| hero.profile.gold).wait(), Ok(42));
        fail(&realm, "player set 7 gold-=2 level=high", 2, &["level"]);
        // Only SQL can refuse this one.
        players.create(Hero::new("bob", "Bob")).wait().unwrap();
        fail(&realm, "player set 7 gold-=2 account=bob", 1, &["taken"]);
        assert_eq!(node.mail().inbox::<Hero>(7).wait(), Ok(Vec::new()));
        assert_eq!(ada.end_reason(), None);
        succeed(&realm, "player set 7 gold-=2 --end-login");
        assert_eq!(ada.end_reason(), Some(LoginEnd::SecondLogin));
        succeed(&realm, "player set 7 gold+=1");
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
            6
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
