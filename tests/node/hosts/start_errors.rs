//! A node that cannot start says why and what to do, and never shows a password.

use gamenode::{Config, Node, starter::Hero};

use crate::{
    realm::Realm,
    servers::{MySqlServer, RedisServer},
};

const PASSWORD: &str = "hunter2-secret";

#[track_caller]
fn assert_refused(config: &Config, expected: &[&str]) {
    let error = Node::builder(config.clone()).players::<Hero>().start().wait().unwrap_err();
    let shown = format!("{error} {error:?} {config:?}");
    assert!(!shown.contains(PASSWORD), "{shown}");
    assert!(expected.iter().all(|part| error.to_string().contains(part)), "{error}");
}

#[test]
fn mysql_with_a_wrong_password_or_dead() {
    let (mut config, mut mysql) = (Config::default(), MySqlServer::start());
    config.database_url = mysql.url().replace("test-password", PASSWORD).parse().unwrap();
    assert_refused(&config, &["Access denied", "database_url"]);
    mysql.kill();
    assert_refused(&config, &["refused", &mysql.port().to_string(), "database_url"]);
}

#[test]
fn redis_with_a_wrong_password_or_dead() {
    let (mut realm, mut redis) =
        (Realm::embedded(), RedisServer::start_with(&["--requirepass", "right"]));
    let url = format!("redis://:{PASSWORD}@127.0.0.1:{}", redis.port());
    realm.config.redis_url = Some(url.parse().unwrap());
    assert_refused(&realm.config, &["password", "redis_url"]);
    redis.kill();
    assert_refused(&realm.config, &["refused", &redis.port().to_string(), "redis_url"]);
}

#[test]
fn a_redis_that_may_evict_the_journal() {
    let realm = Realm::with_redis();
    realm.redis.as_ref().unwrap().cli(&["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]);
    assert_refused(&realm.config, &["allkeys-lru", "noeviction"]);
}

#[test]
fn a_realm_of_another_database() {
    let (first, mut second) = (Realm::with_redis(), Realm::embedded());
    first.start().shutdown().wait().unwrap();
    second.config.redis_url = first.config.redis_url.clone();
    assert_refused(&second.config, &["another database", "`realm`"]);
    second.config.realm = "second".into();
    second.start().shutdown().wait().unwrap();
}

#[test]
fn a_journal_that_cannot_be_reached_is_not_skipped() {
    let realm = Realm::with_redis();
    drop(realm.start());
    let mut config = realm.config.clone();
    config.redis_url = None;
    assert_refused(&config, &["journal", "redis_url"]);
}

#[test]
fn a_user_with_rights_to_one_database_is_enough() {
    let mut realm = Realm::with_servers();
    realm.execute("CREATE USER plain@'127.0.0.1' IDENTIFIED BY 'test-password'");
    realm.execute("GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, INDEX, REFERENCES ON game.* TO plain@'127.0.0.1'");
    realm.config.database_url =
        realm.database_url().replace("gamenode:", "plain:").parse().unwrap();
    let node = realm.start();
    let id = node.players().create(Hero::new("ada", "Ada")).wait().unwrap();
    let ada = node.players::<Hero>().login(id).wait().unwrap();
    ada.update(|hero| (hero.profile.exp, hero.profile.gold) = (-5, i64::MAX)).wait().unwrap();
    let stored = || realm.query::<(i64, i64)>("SELECT exp, gold FROM player");
    crate::workload::wait_until("SQL has the update", || stored() == [(-5, i64::MAX)]);
}
