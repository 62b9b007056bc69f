//! `gamenode hold` and `gamenode evict`, beside a running node.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use gamenode::{LoginEnd, starter::Hero};

use super::{DAY, gold, populate};
use crate::realm::Realm;

fn gamenode(realm: &Realm, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gamenode"));
    command.env_remove("GAMENODE_CONFIG").env_remove("GAMENODE_REDIS_URL");
    command.env("GAMENODE_DATABASE_URL", realm.database_url()).args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

#[test]
fn the_next_login_sees_an_edit_made_under_hold_or_before_evict() {
    let realm = Realm::with_redis();
    let players = realm.start().players::<Hero>();
    populate(&players, 2);
    let ada = players.login(1).wait().unwrap();
    players.promote([2], DAY).wait().unwrap();
    let exit_code = |arguments: &[&str]| gamenode(&realm, arguments).status().unwrap().code();

    let mut hold = gamenode(&realm, &["hold", "1"]).spawn().unwrap();
    let prompt = BufReader::new(hold.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(prompt.starts_with("holding 1"), "{prompt}");
    assert_eq!(ada.end_reason(), Some(LoginEnd::Evicted));
    realm.execute("UPDATE player SET gold = 9");
    assert!(hold.wait().unwrap().success());
    assert_eq!(exit_code(&["evict", "7", "2"]), Some(3));
    assert_eq!([1, 2].map(|id| gold(&players.login(id).wait().unwrap())), [9, 9]);

    assert_eq!(exit_code(&["hold", "1", "--for", "1h", "--", "false"]), Some(1));
    players.login(1).wait().unwrap();
}
