//! The fields of a hash, which `docs/formats.md` describes.

use std::collections::BTreeMap;

use super::fields::{Field, checksum, from_rows, to_rows};
use crate::{
    data::{Kind, Row, Shape, Table, Value},
    fixtures::{any_value, seeded, table},
};

const COLUMNS: [(&str, Kind); 6] = [
    ("id", Kind::Int),
    ("name", Kind::Text),
    ("seal", Kind::Bytes),
    ("luck", Kind::Double),
    ("mask", Kind::Unsigned),
    ("rest", Kind::Int),
];

fn one() -> Table {
    table(0, "hero", Shape::One, &COLUMNS, &[0], 0)
}

fn many() -> Table {
    table(1, "pet", Shape::Many, &COLUMNS, &[0, 1, 2], 0)
}

fn field(name: &[u8], value: &[u8]) -> Field {
    (name.into(), value.into())
}

#[test]
fn rows_are_stored_as_their_golden_fields() {
    let seal = Value::Bytes([0xff].into());
    let row = [vec![Value::Int(-7), "é".into(), seal, 1.5.into(), u64::MAX.into(), Value::Null]];
    let readable = [
        field(b"id", b"-7"),
        field(b"name", "é".as_bytes()),
        field(b"seal", b"\xff"),
        field(b"luck", b"1.5"),
        field(b"mask", b"18446744073709551615"),
    ];
    assert_eq!(from_rows(&one(), &row), readable);
    let packed = b"\x06\x01\x0d\x04\x02\xc3\xa9\x05\x01\xff\x03\0\0\0\0\0\0\xf8\x3f\
                   \x02\xfd\xff\xff\xff\xff\xff\xff\xff\xff\0";
    assert_eq!(from_rows(&many(), &row), [field(b"#2:\xc3\xa9,1:\xff", packed)]);
    assert_eq!(checksum(&one(), &readable), 408_727_710);
}

#[test]
fn any_rows_come_back_unchanged_and_a_lost_field_changes_the_checksum() {
    let mut random = seeded();
    for _ in 0..500 {
        let mut rows = BTreeMap::new();
        for _ in 0..20 {
            let mut row: Row = COLUMNS.map(|(_, kind)| any_value(&mut random, kind)).into();
            row[0] = Value::Int(1);
            assert_eq!(
                to_rows(&one(), &from_rows(&one(), &[row.clone()])),
                Some(vec![row.clone()])
            );
            if !row[..3].contains(&Value::Null) {
                rows.insert(row[..3].to_vec(), row);
            }
        }
        let rows: Vec<Row> = rows.into_values().collect();
        let mut fields = from_rows(&many(), &rows);
        assert_eq!(BTreeMap::from_iter(fields.clone()).len(), rows.len(), "two keys share a name");
        assert_eq!(to_rows(&many(), &fields), Some(rows));

        let sum = checksum(&many(), &fields);
        random.shuffle(&mut fields);
        assert_eq!(checksum(&many(), &fields), sum);
        assert!(fields.pop().is_none() || checksum(&many(), &fields) != sum);
    }
}

#[test]
fn two_columns_cannot_swap_values_unnoticed() {
    let sum = |gold, gems| checksum(&one(), &[field(b"gold", gold), field(b"gems", gems)]);
    assert_ne!(sum(b"1", b"2"), sum(b"2", b"1"));
}
