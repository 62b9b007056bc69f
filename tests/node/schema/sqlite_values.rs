//! In the embedded database a value comes back unchanged, or is refused.

use gamenode::{ErrorKind, PlayerState, sea_orm::prelude::*};

use super::{entity, start};
use crate::realm::Realm;

entity!(hero, "hero", {
    #[sea_orm(primary_key)]
    pub id: i64,
    pub big: u64,
    pub flag: bool,
    pub single: f32,
    pub wide: f64,
    pub money: Decimal,
    pub long_money: Decimal,
    pub code: String,
    pub save: Vec<u8>,
    pub token: Uuid,
    pub doc: Json,
    pub day: Date,
    pub clock: Time,
    pub moment: DateTime,
    pub stamp: DateTimeUtc,
});

#[derive(Default, PlayerState)]
struct Hero {
    hero: hero::Model,
}

type Edit = fn(&mut hero::Model);

const KEPT: &[Edit] = &[
    |hero| (hero.big, hero.flag) = (i64::MAX as u64, true),
    |hero| (hero.single, hero.wide) = (0.1, 3.0),
    |hero| hero.wide = 0.1 + 0.2,
    |hero| hero.money = Decimal::new(-123_456_789_012_345, 2),
    |hero| hero.money = Decimal::new(500, 2),
    |hero| hero.long_money = Decimal::MAX,
    |hero| hero.code = "nan\0😀 ".into(),
    |hero| (hero.save, hero.token) = (vec![0, 255], Uuid::max()),
    |hero| hero.doc = serde_json::json!({ "a": [1.0, null, u64::MAX] }),
    |hero| (hero.day, hero.moment) = (Date::MIN, DateTime::MIN),
    |hero| (hero.day, hero.moment) = (Date::MAX, DateTime::MAX),
    |hero| hero.clock = "23:59:59.123456789".parse().unwrap(),
    |hero| hero.stamp = "2026-01-02T03:04:05.000000006Z".parse().unwrap(),
];

const REFUSED: &[(&str, Edit)] = &[
    ("big", |hero| hero.big = u64::MAX),
    ("wide", |hero| hero.wide = f64::NAN),
    ("money", |hero| hero.money = Decimal::new(1_234_567_890_123_456_789, 2)),
    ("code", |hero| hero.code = "007".into()),
    ("doc", |hero| hero.doc = Json::from(1.0)),
];

#[test]
fn a_value_comes_back_unchanged_or_is_refused() {
    let realm = Realm::embedded();
    let columns = "big BIGINT, flag BOOLEAN, single FLOAT, wide NUMERIC, money DECIMAL(20), \
        long_money TEXT, code STRING, save BLOB, token BLOB, doc JSON, day DATE, clock TIME, \
        moment DATETIME, stamp TIMESTAMP";
    let columns = columns.replace(',', " NOT NULL,");
    realm.execute(&format!("CREATE TABLE hero (id INTEGER PRIMARY KEY, {columns} NOT NULL)"));
    let node = start::<Hero>(&realm).unwrap();
    let players = node.players::<Hero>();
    let id = players.create(Hero::default()).wait().unwrap();

    let mut expected = hero::Model { id, ..Default::default() };
    for edit in KEPT {
        edit(&mut expected);
        players.update(id, |state, _| edit(&mut state.hero)).wait().unwrap();
        node.flush().wait().unwrap();
        let loaded = players.login(id).wait().unwrap();
        assert_eq!(loaded.read(|state| state.hero.clone()), expected);
        loaded.logout().wait().unwrap();
    }
    for (column, edit) in REFUSED {
        let error = players.update(id, |state, _| edit(&mut state.hero)).wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().starts_with(&format!("hero.{column} ")), "{error}");
    }
}
