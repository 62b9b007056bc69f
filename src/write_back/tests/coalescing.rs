//! However changes are cut into batches, SQL ends up as if they had been applied one by one.

use fastrand::Rng;

use super::*;
use crate::fixtures::{any_value, seeded};

type Rows = BTreeMap<(TableId, Vec<Value>), Row>;

#[tokio::test]
async fn any_batches_come_to_the_same_as_the_changes_one_by_one() {
    Game::in_each_dialect(async |mut game| {
        let (mut random, mut rows, mut last_id) = (seeded(), game.rows().await, 0);
        for round in 0..60 {
            let mut changes = Vec::new();
            for _ in 0..[1, 4, 40][round % 3] {
                let before = rows.clone();
                for _ in 0..random.usize(1..6) {
                    play(&mut rows, &mut random, &mut last_id);
                }
                changes.push(difference(&game.tables, &before, &mut rows));
            }
            game.commit(&changes).await;
            assert_eq!(game.rows().await, rows, "round {round}: {changes:?}");

            // Another program fills in the column that the game does not know.
            for table in ["hero", "bag", "thing"] {
                game.database.execute(&format!("UPDATE {table} SET extra = 1")).await;
            }
            rows.values_mut().for_each(|row| *row.last_mut().unwrap() = Value::Int(1));
        }
    })
    .await;
}

/// Makes one move that keeps every key whole.
fn play(rows: &mut Rows, random: &mut Rng, last_id: &mut i64) {
    let int = Value::Int;
    let (hero, bag, slot) = (int(random.i64(1..=3)), int(random.i64(0..3)), int(random.i64(0..3)));
    let bag_key = (BAG, vec![hero.clone(), bag.clone()]);
    let place = [hero.clone(), bag.clone(), slot.clone()];
    let find = |rows: &Rows, table, test: &dyn Fn(&Row) -> bool| {
        let found = rows.iter().filter(|(key, row)| key.0 == table && test(row));
        found.map(|(key, _)| key.clone()).collect::<Vec<_>>()
    };
    let occupant = find(rows, THING, &|row| row[1..4] == place).pop();
    let neighbour = find(rows, BAG, &|row| row[0] == hero && row[2] == slot).pop();
    let any_thing = random.choice(find(rows, THING, &|_| true));
    match (random.u8(0..12), rows.contains_key(&bag_key)) {
        (0 | 1, _) => {
            let row = rows.get_mut(&(HERO, vec![hero])).unwrap();
            row[1] = int(random.i64(0..));
            let column = random.usize(2..5);
            row[column] = any_value(random, [Kind::Double, Kind::Text, Kind::Bytes][column - 2]);
        }
        (_, false) if neighbour.is_none() => {
            drop(rows.insert(bag_key, vec![hero, bag, slot, int(0)]))
        }
        (_, false) => {}
        (2, _) => {
            if find(rows, THING, &|row| row[1..3] == place[..2]).len() < 2 {
                rows.retain(|key, row| key.0 != THING || row[1..3] != place[..2]);
                rows.remove(&bag_key);
            }
        }
        (3, _) => {
            let vacated = std::mem::replace(&mut rows.get_mut(&bag_key).unwrap()[2], slot);
            if let Some(neighbour) = neighbour {
                rows.get_mut(&neighbour).unwrap()[2] = vacated;
            }
        }
        (4 | 5, _) => match occupant {
            Some(occupant) => drop(rows.remove(&occupant)),
            None => {
                // Few ids, so that a deleted one soon comes back.
                *last_id = (*last_id + 1) % 12;
                let row = vec![int(*last_id), hero, bag, slot, Value::Null, int(0)];
                rows.entry((THING, vec![int(*last_id)])).or_insert(row);
            }
        },
        _ => {
            let Some(thing) = any_thing else { return };
            let mut vacated = place;
            rows.get_mut(&thing).unwrap()[1..4].swap_with_slice(&mut vacated);
            if let Some(occupant) = occupant {
                rows.get_mut(&occupant).unwrap()[1..4].swap_with_slice(&mut vacated);
            }
        }
    }
}

/// The change as players would make it. A row that is there before and after keeps its `extra`.
fn difference(tables: &[Table], before: &Rows, after: &mut Rows) -> Vec<RowOp> {
    let op = |(table, key): &(TableId, Vec<Value>), row: &Row, edit| {
        let owner = row[usize::from(tables[usize::from(*table)].layout.owner)].as_int().unwrap();
        RowOp { table: *table, owner, key: key.iter().cloned().collect(), edit }
    };
    let gone = before.iter().filter(|(key, _)| !after.contains_key(key));
    let mut ops: Vec<_> = gone.map(|(key, row)| op(key, row, Edit::Delete)).collect();
    for (key, row) in after {
        let insert = op(key, row, Edit::Insert(row[..row.len() - 1].to_vec()));
        let Some(old) = before.get(key) else {
            *row.last_mut().unwrap() = Value::Int(0);
            ops.push(insert);
            continue;
        };
        *row.last_mut().unwrap() = old.last().unwrap().clone();
        let delete = op(key, old, Edit::Delete);
        if delete.owner != insert.owner {
            ops.extend([delete, insert]);
        } else if old != row {
            let cells = (0..).zip(row.clone()).filter(|cell| old[usize::from(cell.0)] != cell.1);
            ops.push(op(key, row, Edit::Update(cells.collect())));
        }
    }
    ops.sort_by_key(|op| op.owner);
    ops
}

#[tokio::test]
async fn rows_of_one_change_may_point_to_each_other() {
    Game::in_each_dialect(async |mut game| {
        game.commit(&[vec![new_thing(1, 10, 0, Some(11)), new_thing(1, 11, 1, None)]]).await;
        let nest = op(THING, 1, 11, Edit::Update([(4, Value::Int(12))].into_iter().collect()));
        game.commit(&[vec![nest, new_thing(1, 12, 2, None)]]).await;
        assert_eq!(
            game.numbers("SELECT COALESCE(inside, 0) FROM thing ORDER BY id").await,
            [11, 12, 0]
        );
        game.commit(&[[12, 11, 10].map(|id| op(THING, 1, id, Edit::Delete)).into()]).await;
        assert_eq!(game.numbers("SELECT id FROM thing").await, [0; 0]);
    })
    .await;
}

#[tokio::test]
async fn a_batch_applies_once_and_only_in_its_place() {
    let mut game = Game::new(Database::sqlite().await).await;
    let first = game.batch(&[vec![set_gold(1, 5)]]);
    first.commit(&game.seat).await.unwrap();
    game.commit(&[vec![set_gold(1, 6)]]).await;
    assert!(first.commit(&game.seat).await.is_err());
    assert_eq!(game.gold().await, [6, 0, 0, 0]);
    assert!(Batch::after(0).add(&game.frame(&[vec![set_gold(1, 7)]])).is_err());
}
