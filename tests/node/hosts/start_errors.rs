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
