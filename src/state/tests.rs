//! `Rows` against a `BTreeMap`, with updates that stand and updates that are rolled back.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{Diff, Part, Rows};
use crate::{
    data::{Edit, Kind, RowOps, Shape, Value},
    fixtures::{seeded, table},
    starter::item::Model as Item,
};

const OWNER: i64 = 7;

type Counts = BTreeMap<i32, i64>;

fn counts(rows: &Rows<Item>) -> Vec<(i32, i64)> {
    rows.iter().map(|item| (item.item_id, item.count)).collect()
}

/// Does one thing to both.
fn edit(rows: &mut Rows<Item>, model: &mut Counts, random: &mut Rng) {
    let (id, count) = (random.i32(-6..6), random.i64(0..4));
    let count_of = |item: Item| item.count;
    match random.u8(0..12) {
        0..3 => {
            assert_eq!(rows.insert(Item::new(id, count)).map(count_of), model.insert(id, count))
        }
        3..5 => assert_eq!(rows.remove(id).map(count_of), model.remove(&id)),
        5..7 => {
            rows.get_mut(id).into_iter().for_each(|item| item.count = count);
            model.entry(id).and_modify(|old| *old = count);
        }
        7..9 => {
            rows.get_or_insert(Item::new(id, count)).count += 1;
            *model.entry(id).or_insert(count) += 1;
        }
        9 => {
            rows.retain(|item| item.count != count);
            model.retain(|_, old| *old != count);
        }
        10 => {
            rows.iter_mut().for_each(|item| item.count %= 3);
            model.values_mut().for_each(|old| *old %= 3);
        }
        _ => assert_eq!(rows.get(id).map(|item| item.count), model.get(&id).copied()),
    }
    assert_eq!(counts(rows), Vec::from_iter(model.clone()));
    assert_eq!((rows.len(), rows.is_empty()), (model.len(), model.is_empty()));
}

#[test]
fn rows_behave_as_a_map_and_their_diff_is_exactly_what_changed() {
    let columns = ["player_id", "item_id", "count"].map(|name| (name, Kind::Int));
    let tables = [table(0, "item", Shape::Many, &columns, &[0, 1], 0)];
    let place = super::Place { table: &tables[0], owner: OWNER };
    let (mut random, mut stored) = (seeded(), Counts::new());
    let mut state: Rows<Item> = Part::load(place, Vec::new()).unwrap();
    let mut kept = state.clone();
    for _ in 0..2000 {
        let (mut draft, mut model) = (state.clone(), stored.clone());
        (0..random.u8(0..5)).for_each(|_| edit(&mut draft, &mut model, &mut random));
        // The game may put any rows in the place of the draft.
        match random.u8(0..20) {
            0 => draft = draft.iter().cloned().collect(),
            1 => (model, draft) = (counts(&kept).into_iter().collect(), kept.clone()),
            2 => kept = draft.clone(),
            _ => {}
        }
        if random.u8(0..4) > 0 {
            let mut ops = RowOps::new();
            Diff::new(&tables, OWNER, &mut ops).part(&mut draft, Some(&state)).unwrap();
            for op in ops {
                let [Value::Int(OWNER), Value::Int(id)] = op.key[..] else { panic!("{op:?}") };
                let count = op.edit.value_of(2).and_then(Value::as_int);
                let old = match count {
                    Some(count) => stored.insert(id as i32, count),
                    None => stored.remove(&(id as i32)),
                };
                assert_ne!(old, count, "{op:?} changes nothing");
                assert_eq!(old.is_none(), matches!(op.edit, Edit::Insert(_)), "{op:?}");
            }
            assert_eq!(stored, model);
            state.adopt(draft, std::iter::empty());
        }
        assert_eq!(counts(&state), Vec::from_iter(stored.clone()));
        assert!(state.iter().all(|item| item.player_id == OWNER));
    }
}
