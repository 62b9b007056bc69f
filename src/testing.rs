//! What the unit tests share: private stores, made-up tables and seeded randomness.

#[path = "../tests/support/servers.rs"]
pub(crate) mod servers;

use std::{sync::Arc, time::Duration};

use actix::{Actor, Context, Handler, Message, Recipient};
use fastrand::Rng;
use tempfile::TempDir;
use tokio::sync::mpsc;

use self::servers::MySqlServer;
use crate::{
    board::Rules,
    clock::Clock,
    config::Config,
    data::{Column, Kind, Layout, Limit, Root, Shape, SqlType, Table, TableId, Value},
    node::{Stores, Tables, resolve},
    seat::Seat,
    starter::Hero,
    state::Describe,
    store::Query,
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

    /// The first column of what `query` finds.
    pub(crate) async fn numbers(&self, query: &str) -> Vec<i64> {
        let rows = self.seat.sql.query(query, []).await.unwrap();
        rows.iter().map(|row| row.try_get_by_index(0).unwrap()).collect()
    }

    /// Makes the starter game's tables.
    pub(crate) async fn starter_game(&self) -> (Arc<Root>, Arc<Rules>) {
        let states = vec![Tables::Typed(Describe::state::<Hero>().unwrap())];
        let roots =
            resolve(&self.seat.sql, &self.config, &Clock::default(), states, false).await.unwrap();
        (roots[0].clone(), Arc::new(Rules::new(&self.config, &roots).unwrap()))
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

/// Stands in for an actor's neighbour, and hands its mail to the test.
pub(crate) struct Inbox<M: Message<Result = ()> + Send>(Recipient<M>, mpsc::UnboundedReceiver<M>);

struct Forwarder<M>(mpsc::UnboundedSender<M>);

impl<M: Message<Result = ()> + Send + 'static> Inbox<M> {
    pub(crate) fn new() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self(Forwarder(sender).start().recipient(), receiver)
    }

    pub(crate) fn recipient(&self) -> Recipient<M> {
        self.0.clone()
    }

    pub(crate) async fn next(&mut self) -> M {
        self.1.recv().await.unwrap()
    }
}

impl<M: 'static> Actor for Forwarder<M> {
    type Context = Context<Self>;
}

impl<M: Message<Result = ()> + 'static> Handler<M> for Forwarder<M> {
    type Result = ();

    fn handle(&mut self, message: M, _: &mut Context<Self>) {
        self.0.send(message).ok();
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

/// Changes, inserts, removes or cuts off bytes, one to three times.
pub(crate) fn mutate(random: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..random.u8(1..4) {
        let place = random.usize(..=bytes.len());
        // Small bytes are tags and lengths, and the highest announce long integers.
        let byte = [random.u8(..8), random.u8(251..), random.u8(..)][random.usize(..3)];
        match random.u8(..8) {
            _ if place == bytes.len() => bytes.push(byte),
            0 => bytes.truncate(place),
            1 => bytes.insert(place, byte),
            2 => drop(bytes.remove(place)),
            _ => bytes[place] = byte,
        }
    }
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
