//! What `gamenode generate` takes, leaves out, refuses and keeps.

use std::{fs, process::Command};

use crate::realm::Realm;

/// Generates into the folder `generated`. Gives the report, or else the error.
pub(super) fn generate(realm: &Realm, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gamenode"));
    command.env_remove("GAMENODE_CONFIG").env("GAMENODE_DATABASE_URL", realm.database_url());
    command.current_dir(realm.folder.path()).args(["generate", "--out", "generated"]);
    let output = command.args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn the_report_explains_each_table_and_a_second_run_keeps_the_games_code() {
    let realm = Realm::with_servers();
    realm.execute(
        "CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(50) NOT NULL UNIQUE, born DATE);
         CREATE TABLE friend (user_id INT, friend_id INT, PRIMARY KEY (user_id, friend_id),
             FOREIGN KEY (user_id) REFERENCES users (id), FOREIGN KEY (friend_id) REFERENCES users (id));
         CREATE TABLE mail (id INT PRIMARY KEY, sender INT NOT NULL, reader INT NOT NULL,
             FOREIGN KEY (sender) REFERENCES users (id), FOREIGN KEY (reader) REFERENCES users (id));
         CREATE TABLE guild (id INT PRIMARY KEY, leader INT, FOREIGN KEY (leader) REFERENCES users (id));
         CREATE TABLE pet (uid INT PRIMARY KEY);
         CREATE TABLE log (user_id INT NOT NULL, KEY (user_id));
         CREATE TABLE old (user_id INT PRIMARY KEY) ENGINE MyISAM;
         CREATE TABLE slow (id INT PRIMARY KEY, user_id INT NOT NULL)",
    );
    let report = generate(&realm, &["--root", "users"]).unwrap();
    let (taken, left_out) = report.split_once("Left out:").unwrap();
    assert!(taken.contains("friend: user_id has a foreign key to users"), "{report}");
    for reason in [
        "mail: its owner may be sender or reader; choose with --owner mail.COLUMN",
        "guild: leader may be NULL",
        "pet: no column holds the id",
        "log has no primary key: ALTER TABLE `log` ADD COLUMN",
        "ALTER TABLE `old` ENGINE = InnoDB;",
        "slow has no index that begins with user_id",
    ] {
        assert!(left_out.contains(reason), "{reason} is not in {report}");
    }
    assert!(generate(&realm, &["--root", "old"]).unwrap_err().contains("ENGINE = InnoDB"));
    assert!(generate(&realm, &["--root", "user"]).unwrap_err().contains("there is no table user;"));
    let misspelt = generate(&realm, &["--root", "users", "--owner", "mail.raeder"]);
    assert!(misspelt.unwrap_err().contains("there is no column mail.raeder"));

    // The cures work as they are printed.
    for line in left_out.lines() {
        if let Some(start) = line.find("ALTER TABLE").or(line.find("CREATE INDEX")) {
            realm.execute(&line[start..]);
        }
    }
    let path = |name: &str| realm.folder.path().join("generated").join(name);
    let read = |name: &str| fs::read_to_string(path(name)).unwrap();
    let settings: gamenode::Config = read("node.toml").parse().unwrap();
    assert_eq!(settings.roots["users"].account.as_deref(), Some("email"));
    assert_eq!(settings.roots["users"].tables, ["friend.user_id"]);
    assert!(read("node.toml").contains("mysql://gamenode@127.0.0.1:"), "it has no password");
    let own_files = ["mod.rs", "node.toml", "entities/mine.rs"];
    own_files.iter().for_each(|name| fs::write(path(name), "mine").unwrap());
    fs::write(path("entities/users.rs"), read("entities/users.rs") + "impl Model {}").unwrap();

    let again = "--root users --owner mail.reader --owner uid --skip friend --text users.born";
    let mut again: Vec<_> = again.split(' ').collect();
    assert!(generate(&realm, &again).unwrap_err().contains("entities/users.rs"));
    assert!(read("entities/users.rs").ends_with("impl Model {}"));
    again.push("--overwrite");
    generate(&realm, &again).unwrap();
    for field in
        ["log: gamenode::Rows", "mail: gamenode::Rows", "old: Option", "pet: Option", "slow:"]
    {
        assert!(read("state.rs").contains(field), "{field}");
    }
    assert!(read("entities/users.rs").contains("born: Option<String>"));
    assert!(!path("entities/friend.rs").exists());
    assert_eq!(own_files.map(read), ["mine"; 3]);
    again.pop();
    generate(&realm, &again).unwrap();
}

#[test]
fn the_embedded_database_is_refused_with_the_cure() {
    let refusal = generate(&Realm::embedded(), &["--root", "player"]).unwrap_err();
    assert!(refusal.contains("set GAMENODE_DATABASE_URL"), "{refusal}");
}
