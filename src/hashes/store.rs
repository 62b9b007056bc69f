//! Reads and writes the hashes of many players at a time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{
    Cached, Version,
    fields::{self, Field},
    log::take_writes,
};
use crate::{
    data::{PlayerId, Root, Row, Shape, Table},
    error::Result,
    store::{Link, Redis},
};

pub(super) const VERSION_FIELD: &str = "@version";
pub(super) const CHECKSUM_FIELD: &str = "@checksum";
const TIMEOUT: Duration = Duration::from_secs(2);
/// Redis runs nothing else during a script, and the journal must not wait long.
const KEYS_PER_SCRIPT: usize = 128;
/// Online players' hashes are written when the journal is busiest, and nobody waits for them.
const UNSEALED_KEYS_PER_SCRIPT: usize = 32;
const FIELDS_PER_SCRIPT: usize = 2048;

pub(crate) struct HashStore {
    pub(super) link: Link,
    epoch: i64,
    last_serial: AtomicU64,
}

/// One write to one hash.
pub(crate) struct HashWrite<'a> {
    table: &'a Table,
    id: PlayerId,
    /// The version that the hash must be at. Without it, the hash is replaced.
    follows: Option<Version>,
    version: Version,
    removed: Vec<Vec<u8>>,
    set: Vec<Field>,
    /// Of the whole hash. A login trusts no hash without the right one.
    pub(super) checksum: Option<u32>,
    /// The sweep removes the hash by then. Expiry is for when no node is left to sweep.
    lifetime_seconds: u64,
}

impl<'a> HashWrite<'a> {
    pub(crate) fn whole(
        table: &'a Table,
        id: PlayerId,
        version: Version,
        rows: &[Row],
        lifetime_seconds: u64,
    ) -> Self {
        let set = fields::from_rows(table, rows);
        Self {
            checksum: Some(fields::checksum(table, &set)),
            set,
            ..Self::delta(table, id, None, version, lifetime_seconds)
        }
    }

    pub(super) fn delta(
        table: &'a Table,
        id: PlayerId,
        follows: Option<Version>,
        version: Version,
        lifetime_seconds: u64,
    ) -> Self {
        let (removed, set, checksum) = Default::default();
        Self { table, id, follows, version, removed, set, checksum, lifetime_seconds }
    }

    /// Sets a field, or removes it.
    pub(super) fn change(&mut self, name: Vec<u8>, value: Option<Vec<u8>>) {
        match value {
            Some(value) => self.set.push((name, value)),
            None => self.removed.push(name),
        }
    }
}

impl HashStore {
    pub(crate) fn new(redis: &Redis, epoch: i64) -> Self {
        Self { link: redis.link(TIMEOUT), epoch, last_serial: AtomicU64::new(0) }
    }

    pub(crate) fn next_version(&self) -> Version {
        Version { epoch: self.epoch, serial: self.last_serial.fetch_add(1, Relaxed) + 1 }
    }

    /// Each player's rows by table, or `None` unless all his hashes are whole and at his version.
    pub(crate) async fn read(
        &self,
        root: &Root,
        players: &[(PlayerId, Version)],
    ) -> Result<Vec<Option<Vec<Vec<Row>>>>> {
        if players.is_empty() {
            return Ok(Vec::new());
        }
        let tables = root.game_tables();
        let mut commands = redis::pipe();
        // Something that is not a hash, under the key of one, is just another miss.
        commands.ignore_errors();
        for (id, _) in players {
            for table in tables {
                let command = if table.shape == Shape::One { "HGETALL" } else { "HVALS" };
                commands.cmd(command).arg(self.key(table, *id));
            }
        }
        let mut hashes = self.link.run::<Vec<redis::Value>>(&commands).await?.into_iter();
        let player = |&(id, version): &(PlayerId, Version)| {
            let parsed = tables.iter().map(|table| parse(table, id, version, hashes.next()?));
            // Collected in two steps, so that a miss still takes all of this player's replies.
            parsed.collect::<Vec<_>>().into_iter().collect()
        };
        Ok(players.iter().map(player).collect())
    }

    /// Removes every hash of the players.
    pub(crate) async fn remove(&self, root: &Root, ids: &[PlayerId]) -> Result<()> {
        let tables: Vec<_> = root.game_tables().iter().map(|table| &*table.layout.name).collect();
        self.remove_from(&tables, ids).await
    }

    /// Removes the players' hashes of the tables with these names.
    pub(crate) async fn remove_from(&self, tables: &[&str], ids: &[PlayerId]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let mut commands = redis::pipe();
        for &id in ids {
            commands.cmd("UNLINK");
            for table in tables {
                commands.arg(self.key_in(table, id));
            }
            commands.ignore();
        }
        self.link.run(&commands).await
    }

    pub(crate) async fn ping(&self) -> Result<()> {
        self.link.run(redis::pipe().cmd("PING").ignore()).await
    }

    /// Brings the players' hashes up to date, and returns their version. See [`take_writes`].
    pub(crate) async fn follow(
        &self,
        players: &[Arc<dyn Cached>],
        sealing: bool,
    ) -> Result<Version> {
        let mut behind: Vec<&dyn Cached> = players.iter().map(|player| &**player).collect();
        let version = self.next_version();
        // A second round replaces the hashes that missed, and replacing cannot miss.
        while !behind.is_empty() {
            let (mut sources, mut writes) = (Vec::new(), Vec::new());
            for player in behind.drain(..) {
                for (position, write) in take_writes(player, version, sealing) {
                    sources.push((player, position));
                    writes.push(write);
                }
            }
            let outcome = self.write(&writes).await;
            let missed = outcome.clone().unwrap_or_else(|_| (0..writes.len()).collect());
            for (player, position) in missed.into_iter().map(|place| sources[place]) {
                player.log().lock().forget(position);
                behind.push(player);
            }
            outcome?;
            behind.dedup_by(|a, b| std::ptr::addr_eq(*a, *b));
        }
        Ok(version)
    }

    /// Returns the places in `writes` of the deltas that did not find the version they follow.
    pub(crate) async fn write(&self, writes: &[HashWrite<'_>]) -> Result<Vec<usize>> {
        let (mut missed, mut first) = (Vec::new(), 0);
        let cluster = self.link.redis().is_cluster();
        while first < writes.len() {
            let sealed = writes[first].checksum.is_some();
            let (mut fields, keys) =
                (0, if sealed { KEYS_PER_SCRIPT } else { UNSEALED_KEYS_PER_SCRIPT });
            let fitting = writes[first..].iter().take(keys).take_while(|write| {
                let has_room = fields < FIELDS_PER_SCRIPT;
                fields += write.set.len();
                has_room
            });
            let part = &writes[first..][..fitting.count()];
            // In a cluster, only one player's keys are sure to be in one slot.
            let scripts: Vec<_> = part.chunk_by(|a, b| !cluster || a.id == b.id).collect();
            let mut commands = redis::pipe();
            scripts.iter().for_each(|writes| self.add_script(&mut commands, writes));
            let replies: Vec<Vec<usize>> = self.link.run(&commands).await?;
            for (script, places) in scripts.iter().zip(replies) {
                missed.extend(places.into_iter().map(|place| first + place));
                first += script.len();
            }
        }
        metrics::counter!("gamenode_hash_writes_total").increment(writes.len() as u64);
        Ok(missed)
    }

    fn add_script(&self, script: &mut redis::Pipeline, writes: &[HashWrite<'_>]) {
        // The text is small beside its arguments, and unlike a digest it cannot be forgotten.
        script.cmd("EVAL").arg(include_str!("write.lua")).arg(writes.len());
        for write in writes {
            script.arg(self.key(write.table, write.id));
        }
        for write in writes {
            script.arg(
                write
                    .follows
                    .map(|version| tag(write.table, write.id, version))
                    .unwrap_or_default(),
            );
            // A delta of an online player leaves the expiry alone: sealing will set it.
            match write.checksum {
                Some(_) => script.arg(write.lifetime_seconds),
                None => script.arg(""),
            };
            let set = write.set.len() + 1 + usize::from(write.checksum.is_some());
            script.arg(write.removed.len()).arg(set * 2).arg(&write.removed).arg(&write.set);
            script.arg(write.checksum.map(|checksum| (CHECKSUM_FIELD, checksum)));
            script.arg(VERSION_FIELD).arg(tag(write.table, write.id, write.version));
        }
    }

    pub(super) fn key(&self, table: &Table, id: PlayerId) -> String {
        self.key_in(&table.layout.name, id)
    }

    /// The braces keep a player's hashes in one slot of a Redis Cluster.
    fn key_in(&self, table: &str, id: PlayerId) -> String {
        self.link.redis().key(format_args!("{table}:{{{id}}}"))
    }
}

/// The value of the version field. A hash of another schema or player does not match.
pub(super) fn tag(table: &Table, id: PlayerId, version: Version) -> String {
    format!("{version}/{:x}/{id}", table.fingerprint)
}

pub(super) fn parse(
    table: &Table,
    id: PlayerId,
    version: Version,
    hash: redis::Value,
) -> Option<Vec<Row>> {
    let bytes =
        |value| if let redis::Value::BulkString(bytes) = value { bytes } else { Vec::new() };
    let mut fields: Vec<Field> = match table.shape {
        Shape::One => {
            hash.into_map_iter().ok()?.map(|(name, value)| (bytes(name), bytes(value))).collect()
        }
        Shape::Many => {
            hash.into_sequence().ok()?.into_iter().map(|value| (Vec::new(), bytes(value))).collect()
        }
    };
    // Without their names, these two are known by their values: no row is encoded as plain text.
    let mut take = |name: &str, fits: &dyn Fn(&[u8]) -> bool| {
        let is_it =
            |field: &Field| (field.0.is_empty() || field.0 == name.as_bytes()) && fits(&field.1);
        let index = fields.iter().rposition(is_it)?;
        Some(fields.swap_remove(index).1)
    };
    let tag = tag(table, id, version);
    take(VERSION_FIELD, &|value| value == tag.as_bytes())?;
    let checksum = take(CHECKSUM_FIELD, &|value| value.iter().all(u8::is_ascii_digit))?;
    let whole = checksum == itoa::Buffer::new().format(fields::checksum(table, &fields)).as_bytes();
    whole.then(|| fields::to_rows(table, &fields))?
}
