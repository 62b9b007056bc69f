//! From an awkward schema to generated code, play, a kill, and every value in SQL.

mod columns;

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
};

use itertools::Itertools;

use self::columns::{MISFITS, VALUES};
use super::generator::generate;
use crate::realm::Realm;

const PLAYERS: usize = 6;

#[test]
fn every_awkward_value_survives_a_kill_in_generated_code() {
    let realm = Realm::with_servers();
    fill(&realm);
    let folder = realm.folder.path();
    let report = generate(&realm, &["--root", "char", "--skip", "expected"]).unwrap();
    assert!(report.contains("char.twice: it is a generated column"), "{report}");
    assert!(report.contains("char.place: the node cannot store point"), "{report}");
    compile(folder);
    let game = |phase: &str| {
        let mut game = Command::new(folder.join("game"));
        game.arg(phase).current_dir(folder).env("GAMENODE_DATABASE_URL", realm.database_url());
        game.env("GAMENODE_REDIS_URL", realm.redis.as_ref().unwrap().url());
        let mut game = game.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(game.stdout.take().unwrap()).lines();
        let states: Vec<_> = lines.take(PLAYERS).map(Result::unwrap).collect();
        assert_eq!(states.len(), PLAYERS, "the game failed");
        (game, states)
    };
    let assert_loads = |played: &[String]| {
        let (mut game, loaded) = game("show");
        assert!(game.wait().unwrap().success());
        let parts = |states: &[String]| states.concat().split(", ").map(String::from).collect_vec();
        parts(&loaded).iter().zip_eq(parts(played)).for_each(|(a, b)| assert_eq!(*a, b));
    };

    let (mut playing, played) = game("play");
    playing.kill().unwrap();
    playing.wait().unwrap();
    let items = "SELECT CAST(CONCAT_WS(' ', owner, slot, count) AS CHAR) FROM item ORDER BY id";
    let in_sql = realm.query::<String>(items);
    assert_eq!(in_sql, ["1 0 11", "1 1 12", "1 2 13", "6 0 61", "6 1 62", "6 2 63"]);
    realm.execute("UPDATE `char` SET place = POINT(1, 2), changed = changed");

    // The journal is replayed into SQL, and the players are loaded from there.
    assert_loads(&played);
    for (column, ..) in VALUES {
        let same = format!(
            "SELECT c.{column} = e.{column} \
             AND CAST(c.{column} AS BINARY) = CAST(e.{column} AS BINARY) \
             FROM `char` c JOIN expected e ORDER BY c.guid"
        );
        let (equal, null) = (Some(true), None);
        let found = realm.query::<Option<bool>>(&same);
        assert_eq!(found, [equal, null, equal, null, equal, equal], "{column}");
    }
    let in_sql = realm.query::<String>(items);
    assert_eq!(in_sql, ["1 1 11", "1 0 12", "6 0 61", "6 1 62", "6 2 63", "1 3 14"]);
    let texts = |columns: &str, from: &str| {
        realm
            .query::<String>(&format!("SELECT CAST(CONCAT_WS(' ', {columns}) AS CHAR) FROM {from}"))
    };
    assert_eq!(texts("count, socket", "gem JOIN item ON id = item_id"), ["14 1"]);
    assert_eq!(texts("charId, `at`, won", "`match`"), ["1 2026-05-06 07:08:09.123 3"]);
    assert_eq!(texts("guid, `desc`", "`order`"), ["1 two swords"]);
    let others = texts("name, twice, ST_X(place)", "`char` ORDER BY guid");
    assert_eq!(others, ["Ada", "b", "c", "d", "e", "new"].map(|name| format!("{name} -6 1")));

    // Only the hashes still have what was played.
    realm.execute("UPDATE `char` SET tiny = 0; DELETE FROM item; DELETE FROM `match`");
    assert_loads(&played);
}

fn fill(realm: &Realm) {
    let added = VALUES.iter().map(|(name, sql_type, ..)| format!("ADD {name} {sql_type} NULL"));
    let values = VALUES.iter().map(|(name, .., sql)| format!("{name} = {sql}")).join(", ");
    realm.execute(&format!(
        "SET sql_mode = 'STRICT_ALL_TABLES'; {schema}
         ALTER TABLE `char` {added};
         CREATE TABLE expected LIKE `char`;
         INSERT INTO expected SET name = '', {values};
         INSERT INTO `char` (name) VALUES ('Ada'), ('b'), ('c'), ('d'), ('e');
         UPDATE `char` SET {values} WHERE guid IN (2, 4, 5);
         INSERT INTO item VALUES (1, 1, 0, 0, 11), (2, 1, 0, 1, 12), (3, 1, 0, 2, 13);
         INSERT INTO gem VALUES (1, 3, 0);
         INSERT INTO `order` VALUES (2, 'a shield')",
        schema = include_str!("schema.sql"),
        added = added.format(", "),
    ));
}

/// The functions that `game.rs` includes.
fn values_source() -> String {
    let each = |line: &dyn Fn(&str, &str) -> String| {
        VALUES.iter().map(|(name, _, value, _)| line(name, value)).join("\n")
    };
    let misfits =
        MISFITS.iter().map(|(name, value)| format!("({name:?}, |c| c.{name} = Some({value}))"));
    format!(
        "fn set_values(c: &mut char::Model) {{ {} }}
         fn set_nulls(c: &mut char::Model) {{ {} }}
         fn assert_same_values(a: &char::Model, b: &char::Model) {{ {} }}
         fn misfits() -> Vec<(&'static str, fn(&mut char::Model))> {{ vec![{}] }}",
        each(&|name, value| format!("c.{name} = Some({value});")),
        each(&|name, _| format!("c.{name} = None;")),
        each(&|name, _| format!("assert_eq!(a.{name}, b.{name}, {name:?});")),
        misfits.format(",\n"),
    )
}

/// Calls rustc on the library that cargo has just built, which takes seconds and no network.
fn compile(folder: &Path) {
    fs::write(folder.join("game.rs"), include_str!("game.rs")).unwrap();
    fs::write(folder.join("values.rs"), values_source()).unwrap();
    let this_test = env::current_exe().unwrap();
    let built = this_test.parent().unwrap();
    let libraries = fs::read_dir(built).unwrap().map(Result::unwrap).filter(|file| {
        let name = file.file_name().into_string().unwrap();
        name.starts_with("libgamenode-") && name.ends_with(".rlib")
    });
    let library = libraries.max_by_key(|file| file.metadata().unwrap().modified().unwrap());
    let beside_cargo = Some(Path::new(env!("CARGO")).with_file_name("rustc"));
    let mut rustc =
        Command::new(beside_cargo.filter(|path| path.exists()).unwrap_or("rustc".into()));
    rustc.current_dir(folder).args([
        "game.rs",
        "--edition=2024",
        "-Dwarnings",
        "-Cstrip=debuginfo",
    ]);
    rustc.arg(format!("--extern=gamenode={}", library.unwrap().path().display()));
    let compiled = rustc.arg(format!("-Ldependency={}", built.display())).output().unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
}
