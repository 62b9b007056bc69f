//! MySQL rolls transactions back to end deadlocks, and no caller hears of it.

use std::time::Duration;

use gamenode::{Tier, starter::Hero};

use crate::realm::Realm;

/// Has the next two statements of this sort fail as the victim of a deadlock does.
fn with_deadlocks<T>(realm: &Realm, sort: &str, table: &str, call: impl FnOnce() -> T) -> T {
    // A rollback does not undo an auto-increment, which can therefore count the attempts.
    realm.execute("CREATE TABLE attempts (number INT PRIMARY KEY AUTO_INCREMENT)");
    realm.execute(&format!(
        "CREATE TRIGGER victim BEFORE {sort} ON {table} FOR EACH ROW BEGIN \
         INSERT INTO attempts VALUES (NULL); \
         IF LAST_INSERT_ID() <= 2 THEN SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213; END IF; END"
    ));
    let outcome = call();
    assert!(realm.query::<i32>("SELECT MIN(number) FROM attempts")[0] > 2, "{sort} on {table}");
    realm.execute("DROP TRIGGER victim; DROP TABLE attempts");
    outcome
}

#[test]
fn a_call_whose_transaction_loses_a_deadlock_succeeds() {
    let realm = Realm::with_servers();
    realm.start().shutdown().wait().unwrap();

    for table in ["gamenode_seat", "gamenode_places", "gamenode_board", "gamenode_seat_season"] {
        with_deadlocks(&realm, "INSERT", table, || realm.start()).shutdown().wait().unwrap();
    }
    let node = realm.start();
    let heroes = node.players::<Hero>();
    let create = |name| heroes.create(Hero::new(name, name)).wait().unwrap();
    let [ada, bob] =
        ["ada", "bob"].map(|name| with_deadlocks(&realm, "INSERT", "player", || create(name)));

    let login = || heroes.login(ada).wait().unwrap();
    let hero = with_deadlocks(&realm, "INSERT", "gamenode_presence", login);
    let rename = || hero.update(|hero| hero.profile.account = "eve".into()).wait().unwrap();
    with_deadlocks(&realm, "UPDATE", "player", rename);
    assert_eq!(heroes.find("eve").wait(), Ok(ada));

    let promote = || heroes.promote([bob], Duration::from_secs(60)).wait();
    assert_eq!(with_deadlocks(&realm, "INSERT", "gamenode_presence", promote), Ok(1));
    let demote = || heroes.demote([bob]).wait();
    assert_eq!(with_deadlocks(&realm, "UPDATE", "gamenode_presence", demote), Ok(1));
    assert_eq!(heroes.tier(bob).wait(), Ok(Tier::Inactive));

    let close = || node.board("points").unwrap().close_season().wait().unwrap();
    with_deadlocks(&realm, "UPDATE", "gamenode_board", close);
}
