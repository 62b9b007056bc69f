//! The game's own last-login column says who is active in a database that is new to the node.

use gamenode::{Clock, Node, Tier};

use super::DAY;
use crate::{entity::entity, realm::Realm};

entity!(veteran, "veteran", {
    #[sea_orm(primary_key)]
    pub id: i64,
    pub name: String,
    pub seen_at: Option<DateTime>,
    pub seen_seconds: i64,
});

#[derive(gamenode::PlayerState)]
struct Veteran {
    row: veteran::Model,
}

#[test]
fn a_last_login_column_says_once_who_is_active() {
    for (column, mut realm) in
        [("seen_at", Realm::with_servers()), ("seen_seconds", Realm::with_redis())]
    {
        realm.execute(
            "CREATE TABLE veteran (id BIGINT PRIMARY KEY, name TEXT NOT NULL, seen_at DATETIME, \
             seen_seconds BIGINT NOT NULL)",
        );
        let ago = |days: u32| {
            let time = sea_orm::sqlx::types::chrono::Utc::now() - days * DAY;
            format!("'{}', {}", time.format("%F %T"), time.timestamp())
        };
        let rows = format!("(1, '', {}), (2, '', {}), (3, '', {})", ago(1), ago(6), ago(8));
        realm.execute(&format!("INSERT INTO veteran VALUES {rows}, (4, '', NULL, 0)"));
        let clock = Clock::default();
        let mut start = |column: &str| {
            let text = format!("[roots.veteran]\nlast_login = '{column}'");
            realm.config.roots = text.parse::<gamenode::Config>().unwrap().roots;
            realm.config.boards.clear();
            let builder = Node::builder(realm.config.clone()).clock(clock.clone());
            builder.players::<Veteran>().start().wait()
        };
        assert!(start("name").unwrap_err().to_string().contains("last_login"));

        let node = start(column).unwrap();
        node.warmed().wait().unwrap();
        let active = || {
            [1, 2, 3, 4]
                .map(|id| node.players::<Veteran>().tier(id).wait().unwrap() == Tier::Active)
        };
        assert_eq!((active(), node.warm_up().written), ([true, true, false, false], 2));
        clock.advance(2 * DAY);
        assert_eq!(active(), [true, false, false, false]);
        assert_eq!(realm.query::<String>("SELECT root FROM gamenode_surveyed"), ["veteran"]);
    }
}
