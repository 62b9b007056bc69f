//! The coalescer without a database: thousands of schedules, and frames of nonsense.

use std::{collections::BTreeMap, sync::Arc};

use fastrand::Rng;

use crate::{
    data::{Edit, Frame, FrameBuilder, Kind, Row, RowOp, Shape, Table, Value},
    error::ErrorKind,
    fixtures::{any_value, mutate, seeded, table},
    write_back::survivors::Survivors,
};

/// By the row's id. Column 1 is the owner.
type Rows = BTreeMap<i64, Row>;

fn things() -> [Table; 1] {
    let columns = [("id", Kind::Int), ("owner", Kind::Int), ("name", Kind::Text), ("n", Kind::Int)];
    [table(0, "thing", Shape::Many, &columns, &[0], 1)]
}

fn apply(rows: &mut Rows, id: i64, edit: &Edit) {
    match edit {
        Edit::Insert(row) => assert_eq!(rows.insert(id, row.clone()), None),
        Edit::Put(row) => drop(rows.insert(id, row.clone())),
        Edit::Update(cells) => {
            let row = rows.get_mut(&id).unwrap();
            cells.iter().for_each(|(column, value)| row[usize::from(*column)] = value.clone());
        }
        Edit::Delete => drop(rows.remove(&id)),
    }
}

/// A change that SQL would accept, which is also made in `rows`.
fn any_change(random: &mut Rng, rows: &mut Rows) -> Vec<RowOp> {
    let (id, new_owner) = (random.i64(0..4), random.i64(1..3));
    let (name, number) = (any_value(random, Kind::Text), any_value(random, Kind::Int));
    let new = |owner: i64| vec![id.into(), owner.into(), name.clone(), number.clone()];
    let edits = match (rows.get(&id).and_then(|row| row[1].as_int()), random.u8(..5)) {
        (None, _) => vec![(new_owner, Edit::Insert(new(new_owner)))],
        (Some(owner), 0) => vec![(owner, Edit::Delete)],
        (Some(owner), 1) => vec![(owner, Edit::Put(new(owner)))],
        (Some(owner), 2) => vec![(owner, Edit::Delete), (3 - owner, Edit::Insert(new(3 - owner)))],
        (Some(owner), 3) => vec![(owner, Edit::Update([(2, name)].into_iter().collect()))],
        (Some(owner), _) => vec![(owner, Edit::Update([(3, number)].into_iter().collect()))],
    };
    let op = |(owner, edit)| {
        apply(rows, id, &edit);
        RowOp { table: 0, owner, key: [Value::Int(id)].into_iter().collect(), edit }
    };
    edits.into_iter().map(op).collect()
}

fn any_frame(random: &mut Rng, tables: &[Table], rows: &mut Rows, number: u64) -> Frame {
    let mut builder = FrameBuilder::default();
    (0..random.u8(1..6)).for_each(|_| builder.push(tables, &any_change(random, rows)));
    builder.finish(number)
}

#[test]
fn coalesced_edits_come_to_what_their_changes_did() {
    let (mut random, tables) = (seeded(), things());
    let (mut played, mut stored) = (Rows::new(), Rows::new());
    for _ in 0..5000 {
        let mut survivors = Survivors::default();
        for number in 0..random.u64(1..4) {
            let frame = any_frame(&mut random, &tables, &mut played, number);
            survivors.add(&frame).unwrap();
        }
        let edits = survivors.coalesce().unwrap();
        for (key, row) in edits.tables().unwrap().into_iter().flat_map(|table| &table.rows) {
            let id = key[0].as_int().unwrap();
            if row.replaces {
                apply(&mut stored, id, &Edit::Delete);
            }
            apply(&mut stored, id, &row.edit);
        }
        assert_eq!(stored, played);
    }
}

#[test]
fn mutated_frames_under_a_right_checksum_are_added_or_called_damaged() {
    let (mut random, tables, mut added) = (seeded(), things(), 0);
    for _ in 0..10_000 {
        let (mut rows, mut survivors) = (Rows::new(), Survivors::default());
        let mut frames = [1, 2].map(|number| any_frame(&mut random, &tables, &mut rows, number));
        let bytes = Arc::make_mut(&mut frames[random.usize(..2)].bytes);
        bytes.truncate(bytes.len() - 4);
        mutate(&mut random, bytes);
        bytes.extend(crc32fast::hash(bytes).to_le_bytes());
        let outcome = frames.iter().try_for_each(|frame| survivors.add(frame));
        match outcome.and_then(|()| survivors.coalesce()) {
            Ok(_) => added += 1,
            Err(error) => assert_eq!(error.kind(), ErrorKind::Damaged),
        }
    }
    assert!((300..9000).contains(&added), "{added} were added");
}
