//! Rows as the fields of a hash, and back. No I/O. See `docs/formats.md`.

use std::io::Write;

use crate::data::{Key, Kind, Row, Shape, Table, Value, decode, encode};

/// A field's name and value.
pub(super) type Field = (Vec<u8>, Vec<u8>);

/// All of a player's rows in `table`.
pub(super) fn from_rows(table: &Table, rows: &[Row]) -> Vec<Field> {
    let layout = &table.layout;
    match table.shape {
        Shape::One => {
            let cells = rows.iter().flat_map(|row| layout.columns.iter().zip(row));
            cells
                .filter_map(|(name, value)| Some((name.clone().into(), cell_text(value)?)))
                .collect()
        }
        Shape::Many => {
            let name = |row: &Row| row_name(&layout.own_key(&layout.key_of(row)));
            rows.iter().map(|row| (name(row), row_bytes(row))).collect()
        }
    }
}

/// The reverse of [`from_rows`], or `None` if the fields make no sense.
pub(super) fn to_rows(table: &Table, fields: &[Field]) -> Option<Vec<Row>> {
    match table.shape {
        // A row has at least the field of its owner.
        Shape::One if fields.is_empty() => Some(Vec::new()),
        Shape::One => {
            let mut row = vec![Value::Null; table.columns.len()];
            for (name, text) in fields {
                let column = usize::from(table.layout.column(str::from_utf8(name).ok()?)?);
                row[column] = parse_cell(text, table.columns[column].kind)?;
            }
            Some(vec![row])
        }
        Shape::Many => {
            let mut rows = Vec::with_capacity(fields.len());
            for (_, bytes) in fields {
                let row = decode(&mut bytes.as_slice()).ok();
                rows.push(row.filter(|row: &Row| row.len() == table.columns.len())?);
            }
            Some(rows)
        }
    }
}

/// Does not depend on the order of the fields, which Redis does not keep.
///
/// A row holds its own key, so a many-row table is read and checked without the fields' names.
pub(super) fn checksum(table: &Table, fields: &[Field]) -> u32 {
    let empty = crc32fast::Hasher::new();
    fields.iter().fold(0, |sum: u32, (name, value)| {
        let mut hasher = empty.clone();
        if table.shape == Shape::One {
            hasher.update(name);
        }
        hasher.update(value);
        // A CRC is linear, so two fields could swap values unnoticed without the multiplication.
        let crc = hasher.finalize();
        sum.wrapping_add(crc.wrapping_mul(crc | 1))
    })
}

/// A column of a one-row table as readable text. NULL has no field.
pub(super) fn cell_text(value: &Value) -> Option<Vec<u8>> {
    Some(match value {
        Value::Null => return None,
        Value::Int(number) => itoa::Buffer::new().format(*number).into(),
        Value::BigUnsigned(_) | Value::Float(_) => value.to_string().into(),
        Value::Text(text) => text.as_bytes().into(),
        Value::Bytes(bytes) => bytes.to_vec(),
    })
}

fn parse_cell(bytes: &[u8], kind: Kind) -> Option<Value> {
    let text = || str::from_utf8(bytes).ok();
    Some(match kind {
        Kind::Bytes | Kind::Uuid => Value::Bytes(bytes.into()),
        Kind::Bool | Kind::Int => Value::Int(text()?.parse().ok()?),
        Kind::Unsigned => text()?.parse::<u64>().ok()?.into(),
        Kind::Float | Kind::Double => Value::Float(text()?.parse().ok()?),
        _ => text()?.into(),
    })
}

/// The field of a row in a many-row table: `#`, then its key. Text carries its length, so that no
/// two keys make the same name.
pub(super) fn row_name(own_key: &Key) -> Vec<u8> {
    let mut name = Vec::new();
    for part in own_key {
        name.push(if name.is_empty() { b'#' } else { b',' });
        let text = cell_text(part).unwrap_or_default();
        if matches!(part, Value::Text(_) | Value::Bytes(_)) {
            write!(name, "{}:", text.len()).expect("writing to memory cannot fail");
        }
        name.extend(text);
    }
    name
}

pub(super) fn row_bytes(row: &Row) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(row, &mut bytes);
    bytes
}
