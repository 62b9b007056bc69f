//! What the unit tests share: private stores, made-up tables and seeded randomness.

#[path = "../tests/support/servers.rs"]
pub(crate) mod servers;

use std::{sync::Arc, time::Duration};

use fastrand::Rng;
use tempfile::TempDir;

use self::servers::MySqlServer;
use crate::{
    clock::Clock,
    config::Config,
    data::{Column, Kind, Layout, Limit, Shape, SqlType, Table, TableId, Value},
    node::Stores,
    seat::Seat,
};

/// A private database with the node's tables and a seat taken.
pub(crate) struct Database {
    pub(crate) config: Config,
    pub(crate) seat: Arc<Seat>,
    _stores: Stores,
    _place: (TempDir, Option<MySqlServer>),
}

impl Database {
    pub(crate) async fn sqlite() -> Self {
        Self::open(None).await
    }

    pub(crate) async fn mysql() -> Self {
        Self::open(Some(MySqlServer::start())).await
    }

    pub(crate) async fn execute(&self, statement: &str) {
        let txn = self.seat.sql.begin().await.unwrap();
        txn.run(statement).await.unwrap();
        txn.commit().await.unwrap();
    }

    async fn open(server: Option<MySqlServer>) -> Self {
        let folder = TempDir::new().unwrap();
        let mut config = Config::embedded(folder.path().join("game.db"));
        if let Some(server) = &server {
            config.database_url = server.url().parse().unwrap();
        }
        let stores = Stores::open(&config, &Clock::default()).await.unwrap();
        Self { config, seat: stores.seat.clone(), _stores: stores, _place: (folder, server) }
    }
}

/// Runs a test that starts actors, and fails it if it hangs.
pub(crate) fn in_system(test: impl Future<Output = ()>) {
    let limited = async { tokio::time::timeout(Duration::from_secs(120), test).await };
    actix::System::new().block_on(limited).expect("the test hangs");
}

/// Prints its seed, which a failing test shows. `GAMENODE_TEST_SEED` sets it.
pub(crate) fn seeded() -> Rng {
    let given = std::env::var("GAMENODE_TEST_SEED").ok();
    let seed = given.map_or_else(|| fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("GAMENODE_TEST_SEED={seed}");
    Rng::with_seed(seed)
}

/// A table of the root `hero`.
pub(crate) fn table(
    id: TableId,
    name: &str,
    shape: Shape,
    columns: &[(&str, Kind)],
    key: &[u16],
    owner: u16,
) -> Table {
    let names = columns.iter().map(|(name, _)| (*name).to_owned()).collect();
    let (name, root, key) = (name.into(), "hero".into(), key.into());
    let limit = || Limit::new(SqlType::Integer { bits: 64, unsigned: false }, "", true);
    let column = |&(_, kind)| Column { kind, limit: limit(), sql_first: false };
    let layout = Layout { name, root, columns: names, key, owner };
    Table::new(id, shape, layout, columns.iter().map(column).collect())
}

/// NULL, or an awkward value of that kind.
pub(crate) fn any_value(random: &mut Rng, kind: Kind) -> Value {
    let length = random.usize(0..5);
    match kind {
        _ if random.u8(0..5) == 0 => Value::Null,
        Kind::Int => (random.i64(..) >> random.u8(0..64)).into(),
        Kind::Unsigned => (random.u64(..) >> random.u8(0..3)).into(),
        Kind::Double => ((random.f64() - 0.5) * 10f64.powi(random.i32(-300..300))).into(),
        Kind::Bytes => Value::Bytes((0..length).map(|_| random.u8(..)).collect()),
        _ => {
            let letter = |_| random.choice(['1', ',', ':', '#', '\'', '\\', 'é', '🦀']).unwrap();
            (0..length).map(letter).collect::<String>().into()
        }
    }
}
