//! Private stores for one test.

use gamenode::{
    Config, Node,
    sea_orm::{ConnectionTrait, Database, Statement, TryGetableMany},
    starter::Hero,
    testkit::TestStore,
};

use crate::servers::{MySqlServer, RedisServer};

pub(crate) struct Realm {
    pub(crate) config: Config,
    pub(crate) mysql: Option<MySqlServer>,
    pub(crate) redis: Option<RedisServer>,
    pub(crate) folder: TestStore,
}

impl Realm {
    pub(crate) fn embedded() -> Self {
        let folder = TestStore::new();
        Self { config: folder.config(), mysql: None, redis: None, folder }
    }

    /// SQLite with Redis, for a test that does not depend on MySQL: it starts much faster.
    pub(crate) fn with_redis() -> Self {
        let (mut realm, redis) = (Self::embedded(), RedisServer::start());
        realm.config.redis_url = Some(redis.url().parse().unwrap());
        realm.redis = Some(redis);
        realm
    }

    /// MySQL with Redis.
    pub(crate) fn with_servers() -> Self {
        let (mut realm, mysql) = (Self::with_redis(), MySqlServer::start());
        realm.config.database_url = mysql.url().parse().unwrap();
        realm.mysql = Some(mysql);
        realm
    }

    /// Runs `test` embedded, and on MySQL with Redis.
    pub(crate) fn in_each_mode(test: impl Fn(Self)) {
        test(Self::embedded());
        test(Self::with_servers());
    }

    /// A node of the starter game.
    pub(crate) fn start(&self) -> Node {
        Node::builder(self.config.clone()).players::<Hero>().start().wait().unwrap()
    }

    pub(crate) fn database_url(&self) -> String {
        let file = || format!("sqlite://{}?mode=rwc", self.folder.path().join("game.db").display());
        self.mysql.as_ref().map_or_else(file, MySqlServer::url)
    }

    /// Runs a statement behind the node's back.
    pub(crate) fn execute(&self, text: &str) {
        block_on(async {
            let database = Database::connect(self.database_url()).await.unwrap();
            database.execute_unprepared(text).await.unwrap();
            database.close().await.unwrap();
        });
    }

    /// Reads SQL behind the node's back.
    pub(crate) fn query<T: TryGetableMany>(&self, text: &str) -> Vec<T> {
        block_on(async {
            let database = Database::connect(self.database_url()).await.unwrap();
            let statement = Statement::from_string(database.get_database_backend(), text);
            let rows = database.query_all_raw(statement).await.unwrap();
            database.close().await.unwrap();
            rows.iter().map(|row| row.try_get_many_by_index().unwrap()).collect()
        })
    }
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}
