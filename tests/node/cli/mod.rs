//! The `gamenode` command, as a user runs it.

mod operating;

use std::{
    fs,
    process::{Command, Stdio},
};

use gamenode::starter::Hero;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::realm::Realm;

/// The command in the realm's folder, on its stores.
pub(crate) fn command(realm: &Realm, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gamenode"));
    command.args(words.split(' ')).current_dir(realm.folder.path()).env_remove("GAMENODE_CONFIG");
    command.env("GAMENODE_DATABASE_URL", realm.database_url());
    command.env("GAMENODE_REDIS_URL", realm.redis.as_ref().map_or(String::new(), |r| r.url()));
    command
}

pub(crate) fn succeed(realm: &Realm, words: &str) -> String {
    let output = command(realm, words).output().unwrap();
    assert!(output.status.success(), "{words}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub(crate) fn fail(realm: &Realm, words: &str, code: i32, parts: &[&str]) {
    let output = command(realm, words).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0), "{message}");
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

pub(crate) fn json_of(realm: &Realm, words: &str) -> Value {
    serde_json::from_str(&succeed(realm, &format!("{words} --json"))).unwrap()
}

fn write(realm: &Realm, name: &str, text: &str) {
    fs::write(realm.folder.path().join(name), text).unwrap();
}

#[test]
fn the_demo_checks_itself_and_leaves_the_configured_game_alone() {
    let realm = Realm::embedded();
    let empty = TempDir::new().unwrap();
    let mut demo = command(&realm, "demo --players 60 --seconds 0.2 --config missing.toml");
    demo.env("GAMENODE_DATABASE_URL", "sqlite://real.db").current_dir(&empty);
    let output = demo.env("TMPDIR", empty.path()).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for part in ["Top 10 of 60", "Champion", "own place", "inactive", "all 60 players"] {
        assert!(text.contains(part), "{text}");
    }
    assert_eq!(fs::read_dir(&empty).unwrap().count(), 0);
}

#[test]
fn an_imported_sheet_is_ranked_beside_a_running_node() {
    Realm::in_each_mode(|realm| {
        let sheet = "\u{feff}No;Who;Total\r\n7;Zoë;2,5\r\n3;\"Bo;b\";9\r\n-5;Cy;2,5\r\n7;;2,5\r\n";
        write(&realm, "s.csv", sheet);
        let summary = succeed(&realm, "import points s.csv --id No --score Total --name Who");
        assert!(summary.contains("4 rows") && summary.contains("3 players"), "{summary}");
        let exported = succeed(&realm, "player export 3");
        assert!(exported.contains("Bo;b") && exported.contains("points"), "{exported}");

        let node = realm.start();
        let id = node.players::<Hero>().create(Hero::new("dee", "Dee")).wait().unwrap();
        let entries = json!([
            {"rank": 1, "id": 3, "score": 9, "nickname": "Bo;b", "grade": "Champion"},
            {"rank": 2, "id": 7, "score": 2.5, "nickname": "Zoë", "grade": "Master"},
        ]);
        assert_eq!(json_of(&realm, "top points -n 2"), json!({"total": 3, "entries": entries}));
        assert_eq!(json_of(&realm, "rank points -5")["rank"], 3);
        assert_eq!(
            json_of(&realm, &format!("rank points {id}")),
            json!({"rank": null, "id": id, "score": null, "nickname": "Dee", "grade": null})
        );
        fail(&realm, "rank points 999", 3, &["999"]);
        fail(&realm, "top pints", 3, &["pints", "points"]);
        node.shutdown().wait().unwrap();
    });
}

#[test]
fn bad_rows_are_named_and_stop_the_import_unless_skipped() {
    let realm = Realm::with_redis();
    write(&realm, "s.csv", &format!("id,score,n\n1,5,A\n2,five,B\n3,6,{}\n", "x".repeat(129)));
    let parts = ["line 3", "five", "line 4", "128 characters", "s.csv", "--skip-bad-rows"];
    fail(&realm, "import points s.csv --name n", 2, &parts);
    assert_eq!(realm.query::<i64>("SELECT COUNT(*) FROM player"), [0]);

    assert!(succeed(&realm, "import points s.csv --name n --skip-bad-rows").contains("2 bad rows"));
    assert_eq!(json_of(&realm, "top points")["total"], 1);
    fail(&realm, "import level s.csv", 2, &["player.level"]);
    fail(&realm, "import points s.csv --score pts", 2, &["s.csv", "pts", "\"score\""]);
    fail(&realm, "import points none.csv", 2, &["none.csv"]);
    write(&realm, "n.toml", "[roots.player]\nnickname = 'alias'");
    fail(&realm, "top points --config n.toml", 2, &["alias", "[roots.player]"]);
}

#[test]
fn an_export_reads_back_the_same() {
    let settings = "[boards.laps]\norder = 'ascending'\nsubscore_order = 'descending'\n\
                    divided = true\nmetadata = true";
    let sheet = "id,score,sub,league,n,note\n\
                 4,1.5,2,eu,=1+1,\"{\"\"car\"\":\"\"a,b\"\"}\"\n\
                 2,1.5,2,eu,\"two\nlines\",\n\
                 9,0.1,-3,asia,,@x\n\
                 1,1e300,0,eu,007,é\n";
    let [first, second] = [Realm::embedded(), Realm::with_redis()];
    [&first, &second].into_iter().for_each(|realm| write(realm, "n.toml", settings));
    write(&first, "s.csv", sheet);
    let columns = "--subscore sub --division league --name n --metadata note";
    succeed(&first, &format!("--config n.toml import laps s.csv {columns}"));
    let exported = succeed(&first, "export laps --config n.toml");
    assert!(exported.contains("\"'=1+1\""), "{exported}");

    write(&second, "e.csv", &exported);
    succeed(&second, "--config n.toml import laps e.csv");
    assert_eq!(succeed(&second, "export laps --config n.toml"), exported);
    let best = json!({
        "rank": 1, "id": 4, "score": 1.5, "subscore": 2, "division": "eu", "nickname": "=1+1",
        "grade": null, "metadata": "{\"car\":\"a,b\"}",
    });
    let top = json_of(&second, "--config n.toml top laps --division eu -n 1");
    assert_eq!(top, json!({"total": 3, "entries": [best]}));
}

#[test]
fn a_nickname_cannot_steer_the_terminal_and_a_closed_pipe_is_no_error() {
    let realm = Realm::embedded();
    write(&realm, "s.csv", "id,score,n\n1,5,\"a\u{1b}[2J\nb\u{202e}c\"\n");
    succeed(&realm, "import points s.csv --name n");
    assert!(succeed(&realm, "top points").contains(r"a\u{1b}[2J\nb\u{202e}c"));

    for words in ["top points", "export points", "rank points 1 --json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(&realm, words).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{words}");
    }
}

#[test]
fn a_query_on_a_missing_database_makes_no_file() {
    let realm = Realm::embedded();
    let (mut top, empty) = (command(&realm, "top points"), TempDir::new().unwrap());
    let output = top.env_remove("GAMENODE_DATABASE_URL").current_dir(&empty).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("gamenode.db"));
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(fs::read_dir(&empty).unwrap().count(), 0);
}

#[test]
fn the_environment_names_the_settings() {
    let realm = Realm::embedded();
    write(&realm, "n.toml", "[limits]\nbacklog_mb = 1");
    let output = command(&realm, "top points").env("GAMENODE_CONFIG", "n.toml").output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(message.contains("n.toml: line 2") && message.contains("backlog_mib"), "{message}");
}

#[test]
fn an_operator_sets_bounds_and_closes_a_season_beside_a_running_node() {
    let realm = Realm::with_redis();
    write(&realm, "s.csv", "id,score\n1,5\n2,50\n3,500\n");
    succeed(&realm, "import points s.csv --id id --score score");
    let node = realm.start();
    let board = node.board("points").unwrap();

    let bounds = command(&realm, "bounds points").arg("[0,10) [10,)").output().unwrap();
    assert!(bounds.status.success(), "{}", String::from_utf8_lossy(&bounds.stderr));
    let sizes = || Some(Vec::from_iter(board.buckets().wait().ok()?.iter().map(|b| b.size)));
    gamenode::testkit::eventually(|| sizes() == Some(vec![2, 1]));

    succeed(&realm, "close-season points");
    node.flush().wait().unwrap();
    assert_eq!(json_of(&realm, "rank points 2 --season 1")["rank"], 2);
    assert_eq!(board.size().wait().unwrap(), 0);
}
