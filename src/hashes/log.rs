//! What a player's hashes lack. No I/O.

use std::{collections::BTreeSet, mem};

use smallvec::SmallVec;

use super::{Cached, HashWrite, Version, fields};
use crate::data::{Edit, Key, Root, RowOp, Shape};

pub(crate) struct HashLog {
    /// Whether the player is already waiting for his hashes to be written.
    queued: bool,
    /// How long Redis keeps what is written. While it is 0, nothing is.
    lifetime_seconds: u32,
    tables: SmallVec<[TableLog; 2]>,
}

struct TableLog {
    /// What the hash carries, if anything is known of it.
    version: Option<Version>,
    stale: Stale,
}

enum Stale {
    Nothing,
    /// A bit for each column of a one-row table.
    Columns(u64),
    #[expect(clippy::box_collection, reason = "every online player has this for each table")]
    Rows(Box<BTreeSet<Key>>),
    Everything,
}

impl HashLog {
    /// For a player just loaded, from hashes of that `version` or else from SQL.
    pub(crate) fn new(root: &Root, version: Option<Version>) -> Self {
        let table = |_| {
            let stale = if version.is_some() { Stale::Nothing } else { Stale::Everything };
            TableLog { version, stale }
        };
        let tables = root.game_tables().iter().map(table).collect();
        Self { queued: false, lifetime_seconds: 0, tables }
    }

    /// Has his hashes follow him, to expire that long after a write. With no time left they do not.
    pub(crate) fn keep_for(&mut self, seconds: i64) {
        self.lifetime_seconds = seconds.clamp(0, u32::MAX.into()) as u32;
    }

    /// Notes a change. Returns whether the player must now be queued for writing.
    pub(crate) fn note(&mut self, root: &Root, ops: &[RowOp]) -> bool {
        for op in ops {
            let position = root.position(op.table);
            // Scores are not cached.
            let Some(log) = self.tables.get_mut(position) else { continue };
            let table = &root.tables[position];
            match (table.shape, &op.edit) {
                (Shape::Many, _) => log.stale.add_row(table.layout.own_key(&op.key)),
                (Shape::One, Edit::Update(cells)) => {
                    cells.iter().for_each(|(column, _)| log.stale.add_column(*column));
                }
                (Shape::One, _) => log.stale = Stale::Everything,
            }
        }
        self.queue_if_stale()
    }

    /// Returns whether the player must now be queued for writing.
    pub(crate) fn queue_if_stale(&mut self) -> bool {
        let stale = self.tables.iter().any(|table| !matches!(table.stale, Stale::Nothing));
        stale && self.lifetime_seconds > 0 && !mem::replace(&mut self.queued, true)
    }

    /// After a write that failed or found another version, the whole hash is replaced.
    pub(super) fn forget(&mut self, position: usize) {
        self.tables[position] = TableLog { version: None, stale: Stale::Everything };
    }
}

impl Stale {
    fn add_column(&mut self, column: u16) {
        match (&mut *self, 1u64.checked_shl(column.into())) {
            (Self::Nothing, Some(bit)) => *self = Self::Columns(bit),
            (Self::Columns(bits), Some(bit)) => *bits |= bit,
            _ => *self = Self::Everything,
        }
    }

    fn add_row(&mut self, own_key: Key) {
        match self {
            Self::Nothing => *self = Self::Rows(Box::new([own_key].into())),
            Self::Rows(keys) => drop(keys.insert(own_key)),
            _ => {}
        }
    }
}

/// The writes that bring a player's hashes to `version`, each with its table's position.
///
/// `sealing` includes every table, with a checksum: it is the version that a login will trust.
/// Rows are read after the log is taken, so a change in between is at worst written twice.
pub(super) fn take_writes(
    player: &dyn Cached,
    version: Version,
    sealing: bool,
) -> SmallVec<[(usize, HashWrite<'_>); 2]> {
    let mut log = player.log().lock();
    log.queued = false;
    let lifetime_seconds = log.lifetime_seconds.into();
    if lifetime_seconds == 0 {
        return SmallVec::new();
    }
    let due = log.tables.iter_mut().enumerate();
    let due: SmallVec<[_; 2]> = due
        .filter(|(_, table)| sealing || !matches!(table.stale, Stale::Nothing))
        .map(|(position, table)| {
            let follows = table.version.replace(version);
            (position, follows, mem::replace(&mut table.stale, Stale::Nothing))
        })
        .collect();
    drop(log);

    let write = |(position, follows, stale): (usize, Option<Version>, Stale)| {
        let table = &player.root().tables[position];
        let whole = || {
            HashWrite::whole(table, player.id(), version, &player.rows(position), lifetime_seconds)
        };
        let mut write = HashWrite::delta(table, player.id(), follows, version, lifetime_seconds);
        match stale {
            Stale::Everything => return (position, whole()),
            Stale::Nothing => {}
            Stale::Columns(bits) => {
                let columns = (0..64).zip(&table.layout.columns);
                for (column, name) in columns.filter(|(column, _)| bits >> column & 1 == 1) {
                    write.change(
                        name.clone().into(),
                        fields::cell_text(&player.cell(position, column)),
                    );
                }
            }
            Stale::Rows(keys) => {
                for key in *keys {
                    let bytes = player.row(position, &key).as_ref().map(fields::row_bytes);
                    write.change(fields::row_name(&key), bytes);
                }
            }
        }
        if sealing {
            write.checksum = whole().checksum;
        }
        (position, write)
    };
    due.into_iter().map(write).collect()
}
