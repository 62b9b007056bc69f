//! Updates that run once under a caller's key, and receipts that are claimed once. No I/O.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;
use serde::{Serialize, de::DeserializeOwned};

use super::Tx;
use crate::{
    data::{Edit, Root, Row, RowOp, Value},
    error::{Error, Result},
    tier::ONCE_TABLE,
};

const RECEIPTS_TABLE: &str = "gamenode_receipts";
const MAX_KEY_BYTES: usize = 128;
const MAX_RECEIPT_BYTES: usize = 512;
const MAX_RESULT_BYTES: usize = 60 << 10;
/// For all of one player's keys and results, which are loaded with him.
const MAX_KEPT_BYTES: usize = 16 << 20;
/// What keeping a key takes beyond its bytes and those of its result.
const OVERHEAD_BYTES: usize = 100;

/// The keys that a player's updates have run under. Most players have none.
#[derive(Default)]
pub(super) struct OnceKeys(Option<Box<Kept>>);

#[derive(Default)]
struct Kept {
    results: HashMap<Arc<[u8]>, Remembered>,
    by_expiry: BTreeSet<(i64, Arc<[u8]>)>,
    size_bytes: usize,
}

/// When a key expires, and its result.
type Remembered = (i64, Box<[u8]>);

/// The key, expiry and result in a row of [`ONCE_TABLE`].
fn fields(row: &Row) -> Option<(&[u8], i64, &[u8])> {
    let [_, _, Value::Bytes(key), Value::Int(expires), Value::Bytes(result)] = &row[..] else {
        return None;
    };
    Some((key, *expires, result))
}

fn written<'a>(root: &Root, ops: &'a [RowOp]) -> impl Iterator<Item = &'a Row> + use<'a> {
    let table = root.side_table(ONCE_TABLE).ok().map(|table| table.id);
    ops.iter().filter_map(move |op| match &op.edit {
        Edit::Put(row) if Some(op.table) == table => Some(row),
        _ => None,
    })
}

impl OnceKeys {
    pub(super) fn load(rows: &[Row]) -> Self {
        let mut keys = Self::default();
        rows.iter().for_each(|row| keys.keep(row));
        keys
    }

    /// Takes over the keys of a change that stands, and forgets those that have expired.
    pub(super) fn note(&mut self, root: &Root, ops: &[RowOp], now_seconds: i64) {
        written(root, ops).for_each(|row| self.keep(row));
        let Some(kept) = &mut self.0 else { return };
        while let Some((_, key)) = kept.by_expiry.first().filter(|first| first.0 <= now_seconds) {
            kept.forget(&key.clone());
        }
    }

    fn keep(&mut self, row: &Row) {
        let Some((key, expires, result)) = fields(row) else { return };
        let (kept, key) = (self.0.get_or_insert_default(), Arc::<[u8]>::from(key));
        kept.forget(&key);
        kept.size_bytes += OVERHEAD_BYTES + key.len() + result.len();
        kept.by_expiry.insert((expires, key.clone()));
        kept.results.insert(key, (expires, result.into()));
    }

    fn result(&self, key: &[u8], now_seconds: i64) -> Option<&[u8]> {
        let (expires, result) = self.0.as_ref()?.results.get(key)?;
        (*expires > now_seconds).then_some(result)
    }

    fn is_full(&self, now_seconds: i64) -> bool {
        self.0.as_ref().is_some_and(|kept| {
            kept.size_bytes >= MAX_KEPT_BYTES
                && kept.by_expiry.first().is_some_and(|first| first.0 > now_seconds)
        })
    }
}

impl Kept {
    fn forget(&mut self, key: &[u8]) {
        if let Some((key, (expires, result))) = self.results.remove_entry(key) {
            self.size_bytes -= OVERHEAD_BYTES + key.len() + result.len();
            self.by_expiry.remove(&(expires, key));
        }
    }
}

impl Tx<'_> {
    /// Runs `work`, unless it has already run for this player under `key`. Then it returns what
    /// `work` returned that time, so a caller may retry without knowing what became of a call.
    ///
    /// The key commits with the update, and holds on every node for `limits.once_keys_last`.
    /// An update that fails leaves no key. A key has 1 to 128 bytes, and a result up to 60 KiB
    /// as JSON.
    ///
    /// ```
    /// # fn call(ada: gamenode::Player<gamenode::starter::Hero>, request_id: String) {
    /// let gold = ada.update_with(move |hero, tx| {
    ///     tx.once(request_id, |_| {
    ///         hero.profile.gold += 100;
    ///         Ok::<_, gamenode::Error>(hero.profile.gold)
    ///     })
    /// });
    /// # }
    /// ```
    pub fn once<T: Serialize + DeserializeOwned, E: From<Error>>(
        &mut self,
        key: impl AsRef<[u8]>,
        work: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let (key, now) = (key.as_ref(), self.judge.clock.now_seconds());
        check_length("the key of an update", key, MAX_KEY_BYTES)?;
        let own = written(self.root, &self.side_ops).filter_map(fields).find(|own| own.0 == key);
        if let Some(result) = own.map(|own| own.2).or_else(|| self.once_keys.result(key, now)) {
            metrics::counter!("gamenode_updates_replayed_total").increment(1);
            return Ok(serde_json::from_slice(result).map_err(|error| {
                Error::invalid(format_args!(
                    "an update has run under this key, but its result is of another type: {error}"
                ))
            })?);
        }
        if self.once_keys.is_full(now) {
            return Err(E::from(Error::unavailable(format_args!(
                "this player's keys and their results take {} MiB; wait for some to expire \
                 (limits.once_keys_last)",
                MAX_KEPT_BYTES >> 20
            ))));
        }
        let value = work(self)?;
        // The work is done, so even a closure that ignores this error must not stand.
        self.remember(key, &value, now).inspect_err(|error| self.failure = Some(error.clone()))?;
        Ok(value)
    }

    /// Claims a store's receipt of 1 to 512 bytes, which nobody in the realm can claim again.
    ///
    /// SQL judges and commits the update before it takes effect. If the receipt was claimed
    /// before, the whole update fails with a [`Conflict`](crate::ErrorKind::Conflict). Claim it
    /// inside [`once`](Self::once) to give the buyer's own retry its first result instead.
    pub fn claim_receipt(&mut self, receipt: impl AsRef<[u8]>) -> Result<()> {
        let (receipt, root) = (receipt.as_ref(), self.root);
        check_length("a receipt", receipt, MAX_RECEIPT_BYTES)?;
        let now = self.judge.clock.now_seconds();
        let row =
            vec![Value::Bytes(receipt.into()), root.name().into(), self.id.into(), now.into()];
        self.sql_first = true;
        self.write_row(root.side_table(RECEIPTS_TABLE)?, row, Edit::Insert)
    }

    fn remember(&mut self, key: &[u8], value: &impl Serialize, now_seconds: i64) -> Result<()> {
        let result = serde_json::to_vec(value).map_err(|error| {
            Error::invalid(format_args!("the result of `once` cannot be stored: {error}"))
        })?;
        check_length("the result of `once`, as JSON,", &result, MAX_RESULT_BYTES)?;
        // The extra second makes up for the part of this one that has passed.
        let expires = now_seconds + self.judge.limits.once_keys_last.as_secs().cast_signed() + 1;
        let (root, key, result) =
            (self.root, Value::Bytes(key.into()), Value::Bytes(result.into()));
        let row = vec![root.name().into(), self.id.into(), key, expires.into(), result];
        self.write_row(root.side_table(ONCE_TABLE)?, row, Edit::Put)
    }
}

fn check_length(what: &str, bytes: &[u8], most: usize) -> Result<()> {
    if (1..=most).contains(&bytes.len()) {
        return Ok(());
    }
    Err(Error::invalid(format_args!("{what} must have 1 to {most} bytes, not {}", bytes.len())))
}
