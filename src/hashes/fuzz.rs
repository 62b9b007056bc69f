//! Mutated hashes, as Redis would return them.

use super::{
    Version,
    fields::{checksum, from_rows},
    store::{CHECKSUM_FIELD, VERSION_FIELD, parse, tag},
};
use crate::{
    data::{Kind, Row, Shape},
    fixtures::{any_value, mutate, seeded, table},
};

const COLUMNS: [(&str, Kind); 5] = [
    ("id", Kind::Int),
    ("name", Kind::Text),
    ("seal", Kind::Bytes),
    ("luck", Kind::Double),
    ("mask", Kind::Unsigned),
];

#[test]
fn a_mutated_hash_is_a_miss_and_under_a_right_checksum_at_worst_other_whole_rows() {
    let (mut random, version, mut read) = (seeded(), Version { epoch: 9, serial: 1 }, 0);
    let tables = [Shape::One, Shape::Many].map(|shape| table(0, "hero", shape, &COLUMNS, &[0], 0));
    for table in tables.iter().cycle().take(20_000) {
        let mut row: Row = COLUMNS.map(|(_, kind)| any_value(&mut random, kind)).into();
        row[0] = 1i64.into();
        let rows = vec![row];
        let mut fields = from_rows(table, &rows);
        let (sum, place) = (checksum(table, &fields), random.usize(..fields.len()));
        let (name, value) = &mut fields[place];
        let target = if random.u8(..4) == 0 { name } else { value };
        mutate(&mut random, target);

        let parse_with = |sum: u32| {
            let own = [(VERSION_FIELD, tag(table, 1, version)), (CHECKSUM_FIELD, sum.to_string())];
            let all =
                fields.iter().cloned().chain(own.map(|(name, text)| (name.into(), text.into())));
            let names = usize::from(table.shape == Shape::Many);
            let reply = all.flat_map(|(name, value)| [name, value].into_iter().skip(names));
            parse(
                table,
                1,
                version,
                redis::Value::Array(reply.map(redis::Value::BulkString).collect()),
            )
        };
        assert!(parse_with(sum).is_none_or(|found| found == rows));
        for row in parse_with(checksum(table, &fields)).into_iter().flatten() {
            assert_eq!(row.len(), COLUMNS.len());
            read += 1;
        }
    }
    assert!((2000..19_000).contains(&read), "{read} were read");
}
