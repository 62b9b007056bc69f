//! Compares a player's hashes with his rows, without the struct that they were written from.

use itertools::Itertools;

use super::{
    HashStore, Version,
    fields::{self, Field},
    store::{CHECKSUM_FIELD, VERSION_FIELD, tag},
};
use crate::{
    data::{Kind, PlayerId, Root, Row, Shape, Table},
    error::Result,
};

/// The worst comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    Same,
    /// Written with other columns or types. The integers, or else the numbers of rows, agree.
    Alike,
    Different,
    /// Missing, stale or damaged, so that a login reads SQL.
    Unusable,
}

impl HashStore {
    /// Each player comes with the version that SQL names, and his rows by table.
    pub(crate) async fn compare(
        &self,
        root: &Root,
        players: &[(PlayerId, Version, Vec<Vec<Row>>)],
    ) -> Result<Vec<Likeness>> {
        if players.is_empty() {
            return Ok(Vec::new());
        }
        let mut commands = redis::pipe();
        commands.ignore_errors();
        for ((id, ..), table) in players.iter().cartesian_product(root.game_tables()) {
            commands.hgetall(self.key(table, *id));
        }
        let mut hashes = self.link.run::<Vec<redis::Value>>(&commands).await?.into_iter();
        let player = |(id, version, tables): &(PlayerId, Version, Vec<Vec<Row>>)| {
            let each = root.game_tables().iter().zip(tables).zip(&mut hashes);
            let each = each.map(|((table, rows), hash)| {
                let fields = redis::from_redis_value(hash).unwrap_or_default();
                likeness(table, &tag(table, *id, *version), fields, rows)
            });
            each.max().unwrap_or(Likeness::Same)
        };
        Ok(players.iter().map(player).collect())
    }
}

fn likeness(table: &Table, tag: &str, mut found: Vec<Field>, rows: &[Row]) -> Likeness {
    let mut take = |name: &str| {
        let field = found.extract_if(.., |field| field.0 == name.as_bytes()).next();
        field.and_then(|(_, value)| String::from_utf8(value).ok()).unwrap_or_default()
    };
    let (found_tag, checksum) = (take(VERSION_FIELD), take(CHECKSUM_FIELD));
    // Between the version and the id is the fingerprint.
    let is_current = found_tag.split('/').step_by(2).eq(tag.split('/').step_by(2));
    if !is_current || checksum != fields::checksum(table, &found).to_string() {
        return Likeness::Unusable;
    }
    let expected = fields::from_rows(table, rows);
    if found.iter().sorted().eq(expected.iter().sorted()) {
        return Likeness::Same;
    }
    let is_wrong_integer = |field: &Field| {
        let column = str::from_utf8(&field.0).ok().and_then(|name| table.layout.column(name));
        column.is_some_and(|column| table.columns[usize::from(column)].kind == Kind::Int)
            && !expected.contains(field)
    };
    let differs = match table.shape {
        _ if found_tag == tag => true,
        Shape::One => found.is_empty() != rows.is_empty() || found.iter().any(is_wrong_integer),
        Shape::Many => found.len() != rows.len(),
    };
    if differs { Likeness::Different } else { Likeness::Alike }
}
