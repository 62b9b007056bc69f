//! Write-back on real databases, with a schema whose keys make the order of statements matter.

mod actor;
mod coalescing;
mod rejections;
mod schedules;

use std::{collections::BTreeMap, sync::Arc};

use super::Batch;
use crate::{
    data::{
        Column, Edit, Frame, FrameBuilder, Kind, PlayerId, Row, RowOp, Shape, Table, TableId, Value,
    },
    fixtures::{Database, table},
    seat::Seat,
    store::Query,
};

const HERO: TableId = 0;
const BAG: TableId = 1;
const THING: TableId = 2;

/// No build knows the `extra` columns.
const SCHEMA: [&str; 3] = [
    "CREATE TABLE hero (id BIGINT PRIMARY KEY, gold BIGINT NOT NULL CHECK (gold >= 0), \
     luck DOUBLE, motto TEXT, seal BLOB, extra INT NOT NULL DEFAULT 0)",
    "CREATE TABLE bag (owner BIGINT NOT NULL, id INT NOT NULL, place INT NOT NULL, \
     extra INT NOT NULL DEFAULT 0, PRIMARY KEY (owner, id), UNIQUE (owner, place), \
     FOREIGN KEY (owner) REFERENCES hero (id) ON DELETE CASCADE)",
    "CREATE TABLE thing (id BIGINT PRIMARY KEY, owner BIGINT NOT NULL, bag INT NOT NULL, \
     slot INT NOT NULL CHECK (slot BETWEEN 0 AND 2), inside BIGINT, \
     extra INT NOT NULL DEFAULT 0, UNIQUE (owner, bag, slot), \
     FOREIGN KEY (owner, bag) REFERENCES bag (owner, id) ON DELETE CASCADE ON UPDATE CASCADE, \
     FOREIGN KEY (inside) REFERENCES thing (id))",
];

struct Game {
    database: Database,
    seat: Arc<Seat>,
    tables: Vec<Table>,
    last_frame: u64,
}

impl Game {
    /// With the heroes 1 to 4, who each have the bag 0.
    async fn new(database: Database) -> Self {
        use Kind::{Bytes, Double, Int, Text};
        for statement in SCHEMA {
            database.execute(statement).await;
        }
        let hero = [("id", Int), ("gold", Int), ("luck", Double), ("motto", Text), ("seal", Bytes)];
        let bag = ["owner", "id", "place"].map(|name| (name, Int));
        let thing = ["id", "owner", "bag", "slot", "inside"].map(|name| (name, Int));
        let tables = vec![
            table(HERO, "hero", Shape::One, &hero, &[0], 0),
            table(BAG, "bag", Shape::Many, &bag, &[0, 1], 0),
            table(THING, "thing", Shape::Many, &thing, &[0], 1),
        ];
        database.execute("INSERT INTO hero (id, gold) VALUES (1, 0), (2, 0), (3, 0), (4, 0)").await;
        database.execute("INSERT INTO bag (owner, id, place) SELECT id, 0, 0 FROM hero").await;
        Self { seat: database.seat.clone(), database, tables, last_frame: 0 }
    }

    async fn in_each_dialect(test: impl AsyncFn(Self)) {
        test(Self::new(Database::sqlite().await).await).await;
        test(Self::new(Database::mysql().await).await).await;
    }

    fn frame(&mut self, changes: &[Vec<RowOp>]) -> Frame {
        let mut builder = FrameBuilder::default();
        changes.iter().for_each(|change| builder.push(&self.tables, change));
        self.last_frame += 1;
        builder.finish(self.last_frame)
    }

    /// Three changes go in each frame.
    fn batch(&mut self, changes: &[Vec<RowOp>]) -> Batch {
        let mut batch = Batch::after(self.last_frame);
        changes.chunks(3).for_each(|changes| batch.add(&self.frame(changes)).unwrap());
        batch
    }

    async fn commit(&mut self, changes: &[Vec<RowOp>]) {
        self.batch(changes).commit(&self.seat).await.unwrap();
    }

    async fn numbers(&self, query: &str) -> Vec<i64> {
        self.database.numbers(query).await
    }

    async fn gold(&self) -> Vec<i64> {
        self.numbers("SELECT gold FROM hero ORDER BY id").await
    }

    /// Every row, with its `extra` column last.
    async fn rows(&self) -> BTreeMap<(TableId, Vec<Value>), Row> {
        let mut rows = BTreeMap::new();
        for table in &self.tables {
            let text = format!("SELECT * FROM {}", table.layout.name);
            for found in self.seat.sql.query(text, []).await.unwrap() {
                let columns = table.columns.iter().chain(&table.columns[..1]);
                let cell = |(index, column): (_, &Column)| column.read(&found, index).unwrap();
                let row: Row = columns.enumerate().map(cell).collect();
                rows.insert((table.id, table.layout.key_of(&row).to_vec()), row);
            }
        }
        rows
    }
}

fn op(table: TableId, owner: PlayerId, key: i64, edit: Edit) -> RowOp {
    RowOp { table, owner, key: [key.into()].into_iter().collect(), edit }
}

fn set_gold(hero: PlayerId, gold: i64) -> RowOp {
    op(HERO, hero, hero, Edit::Update([(1, gold.into())].into_iter().collect()))
}

fn new_thing(owner: PlayerId, id: i64, slot: i64, inside: Option<i64>) -> RowOp {
    let row = vec![id.into(), owner.into(), Value::Int(0), slot.into(), inside.into()];
    op(THING, owner, id, Edit::Insert(row))
}
