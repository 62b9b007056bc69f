//! The stored form of a frame, which `docs/formats.md` describes.

use std::sync::Arc;

use super::*;
use crate::{
    data::{Edit, Kind, Shape, Value},
    error::ErrorKind,
    fixtures::{seeded, table},
};

/// A journal outlives the build that wrote it. Changing these bytes takes a new format version.
const GOLDEN: &[&[u8]] = &[
    // Format 1, frame 300, one table: the id 2 and 18 bytes of layout.
    &[1, 251, 44, 1, 1, 2, 18],
    b"\x03bag\x04hero\x02\x02id\x01v\x01\x00\x00",
    // A change of two ops on the row 7 of the player -1: an insert and an update.
    &[2, 6, 0, 2, 1, 1, 1, 14, 3, 1, 14, 0],
    &[8, 1, 2, 1, 1, 1, 14, 0, 1, 13, 3, 0, 0, 0, 0, 0, 0, 0xf8, 0x3f, 4, 2, 0xc3, 0xa9],
    // Another: a delete and a put.
    &[2, 6, 2, 2, 1, 1, 1, 14, 0],
    &[6, 3, 2, 1, 1, 1, 14, 13, 2, 253, 255, 255, 255, 255, 255, 255, 255, 255, 5, 1, 9],
];

fn changes() -> Vec<Vec<RowOp>> {
    let key = || [Value::Int(7)].into_iter().collect();
    let op = |edit| RowOp { table: 2, owner: -1, key: key(), edit };
    let cells = [(0, Value::Float(1.5)), (1, "é".into())].into_iter().collect();
    vec![
        vec![op(Edit::Insert(vec![Value::Int(7), Value::Null])), op(Edit::Update(cells))],
        vec![op(Edit::Delete), op(Edit::Put(vec![u64::MAX.into(), Value::Bytes([9].into())]))],
    ]
}

fn with_checksum(mut body: Vec<u8>) -> Frame {
    body.extend(crc32fast::hash(&body).to_le_bytes());
    Frame { number: 300, bytes: Arc::new(body) }
}

fn read(frame: &Frame) -> Result<Vec<Vec<RowOp>>> {
    let mut changes = Vec::new();
    frame.open()?.for_each_change(|change| {
        changes.push(change.to_vec());
        Ok(())
    })?;
    Ok(changes)
}

#[test]
fn a_frame_is_written_and_read_as_its_golden_bytes() {
    let tables = [table(2, "bag", Shape::Many, &[("id", Kind::Int), ("v", Kind::Text)], &[0], 0)];
    let mut builder = FrameBuilder::default();
    changes().iter().for_each(|change| builder.push(&tables, change));
    let golden = with_checksum(GOLDEN.concat());
    assert_eq!(builder.finish(300), golden);
    assert_eq!(read(&golden).unwrap(), changes());
    assert_eq!(read(&golden.open().unwrap().single(&changes()[1])).unwrap(), changes()[1..]);
}

#[test]
fn keys_and_values_of_any_length_come_back() {
    let tables = [table(2, "bag", Shape::Many, &[("id", Kind::Text), ("v", Kind::Text)], &[0], 0)];
    for length in (235..260).chain(65_525..65_540) {
        let text = Value::from("x".repeat(length));
        let edit = Edit::Put(vec![text.clone()]);
        let change = vec![RowOp { table: 2, owner: 1, key: [text].into_iter().collect(), edit }; 2];
        let mut builder = FrameBuilder::default();
        builder.push(&tables, &change);
        assert_eq!(read(&builder.finish(1)).unwrap(), [change]);
    }
}

#[test]
fn a_flipped_bit_a_cut_another_number_and_another_format_are_refused() {
    let golden = with_checksum(GOLDEN.concat());
    let refusal = |frame: Frame| {
        let error = read(&frame).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Damaged);
        error.to_string()
    };
    for bit in 0..golden.bytes.len() * 8 {
        let mut bytes = golden.bytes.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        refusal(Frame { number: 300, bytes: Arc::new(bytes) });
        refusal(Frame { number: 300, bytes: Arc::new(golden.bytes[..bit / 8].to_vec()) });
    }
    assert!(refusal(Frame { number: 301, ..golden }).contains("wrong number"));
    assert!(refusal(with_checksum([&[2], &GOLDEN.concat()[1..]].concat())).contains("newer"));
}

#[test]
fn nonsense_under_a_right_checksum_is_read_or_refused_without_a_panic() {
    let (mut random, mut refused) = (seeded(), 0);
    for _ in 0..5000 {
        let mut body = GOLDEN.concat();
        let place = random.usize(..body.len());
        // The highest bytes announce long integers, and so absurd lengths.
        body[place] = if random.bool() { random.u8(251..) } else { random.u8(..) };
        refused += usize::from(read(&with_checksum(body)).is_err());
    }
    assert!(refused > 1000, "only {refused} were refused");
}
