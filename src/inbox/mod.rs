//! Rows of `gamenode_mail`.
//!
//! Only a player's holder applies his letters, and the change that does so also moves the letter
//! to its last stage. So a letter is applied exactly when its effects are stored.

mod envelope;

use foldhash::HashMap;
use itertools::Itertools;
use sea_orm::QueryResult;

pub(crate) use self::envelope::{Address, Envelope, Stage};
use crate::{
    data::PlayerId,
    error::Result,
    store::{Query, Select, Txn},
};

pub(crate) const TABLE: &str = "gamenode_mail";
/// The most rows that one round of polling or sweeping takes.
pub(crate) const PAGE: usize = 1024;
const ADDRESSES_PER_STATEMENT: usize = 64;
const SELECT: &str =
    "SELECT number, token, root, player, command, body, stage, outcome FROM gamenode_mail WHERE";

impl Envelope {
    /// The letters of `ids` up to the stage `last`, in the order of arrival.
    pub(crate) async fn of(
        db: &impl Query,
        root: &str,
        ids: &[PlayerId],
        last: Stage,
    ) -> Result<Vec<Self>> {
        let select = Select::new(format!("{SELECT} {}", of_players(last)), [root.into()]);
        let letters: Vec<Self> = select.fetch(db, ids).await?.iter().map(read).try_collect()?;
        Ok(letters.into_iter().sorted_unstable_by_key(|letter| letter.number).collect())
    }

    /// For the claim of `ids`: their waiting letters, which are due from now on.
    pub(crate) async fn wake(
        txn: &Txn,
        root: &str,
        ids: &[PlayerId],
    ) -> Result<HashMap<PlayerId, Vec<Self>>> {
        let letters = Self::of(txn, root, ids, Stage::Resting).await?;
        let resting = letters.iter().filter(|letter| letter.stage == Stage::Resting);
        let numbers = resting.map(|letter| letter.number).collect_vec();
        advance(txn, &numbers, Stage::Resting, Stage::Due, 0).await?;
        Ok(by_target(letters))
    }

    /// Those of `addresses` that SQL has.
    pub(crate) async fn at(
        db: &impl Query,
        addresses: &[&Address],
    ) -> Result<HashMap<Address, Self>> {
        let mut found = HashMap::default();
        for addresses in addresses.chunks(ADDRESSES_PER_STATEMENT) {
            let padded = addresses.iter().cycle().take(addresses.len().next_power_of_two());
            let one = padded.clone().map(|_| "token = ? AND root = ? AND player = ?").join(" OR ");
            let values = padded.flat_map(|address| address.key()).collect_vec();
            for row in db.query(format!("{SELECT} {one}"), values).await? {
                let letter = read(&row)?;
                found.insert(letter.address.clone(), letter);
            }
        }
        Ok(found)
    }
}

/// Keeps the order of each player's letters.
pub(crate) fn by_target(letters: Vec<Envelope>) -> HashMap<PlayerId, Vec<Envelope>> {
    let mut inboxes = HashMap::<_, Vec<_>>::default();
    letters
        .into_iter()
        .for_each(|letter| inboxes.entry(letter.address.id).or_default().push(letter));
    inboxes
}

/// The number, root and target of the next due letters after the number `after`.
pub(crate) async fn due(db: &impl Query, after: i64) -> Result<Vec<(i64, String, PlayerId)>> {
    // Along the primary key, MySQL would pass every other letter on the way.
    let index = if db.is_mysql() { "FORCE INDEX (gamenode_mail_stage)" } else { "" };
    let text = format!(
        "SELECT number, root, player FROM gamenode_mail {index} \
         WHERE stage = 0 AND expires = 0 AND number > ? ORDER BY number LIMIT {PAGE}"
    );
    db.rows(text, [after.into()]).await
}

/// How many letters wait for each of `ids` who has any.
pub(crate) async fn sizes(
    db: &impl Query,
    root: &str,
    ids: &[PlayerId],
) -> Result<HashMap<PlayerId, i64>> {
    let head = format!("SELECT player, COUNT(*) FROM {TABLE} WHERE {}", of_players(Stage::Resting));
    let mut sizes = HashMap::default();
    for (text, values) in Select::new(head, [root.into()]).statements(ids) {
        for row in db.query(text + " GROUP BY player", values).await? {
            sizes.extend([row.try_get_many_by_index::<(PlayerId, i64)>()?]);
        }
    }
    Ok(sizes)
}

/// Moves those of `numbers` that are at the stage `from`, and returns how many were.
pub(crate) async fn advance(
    txn: &Txn,
    numbers: &[i64],
    from: Stage,
    to: Stage,
    expires_seconds: i64,
) -> Result<u64> {
    // The sum keeps the database from going through all the letters of that stage.
    let head = "UPDATE gamenode_mail SET stage = ?, expires = ? WHERE stage + 0 = ? AND number";
    let update = Select::new(head, [to.into(), expires_seconds.into(), from.into()]);
    update.execute(txn, numbers).await
}

/// The numbers of some letters that need be remembered no longer.
pub(crate) async fn expired(db: &impl Query, now_seconds: i64) -> Result<Vec<i64>> {
    let text =
        format!("SELECT number FROM {TABLE} WHERE stage IN (3, 4) AND expires < ? LIMIT {PAGE}");
    db.rows(text, [now_seconds.into()]).await
}

pub(crate) async fn delete(txn: &Txn, numbers: &[i64]) -> Result<()> {
    let delete = Select::new("DELETE FROM gamenode_mail WHERE number", []);
    delete.execute(txn, numbers).await.map(drop)
}

/// A condition that takes a root, and ends with the column of the ids.
fn of_players(last: Stage) -> String {
    format!("root = ? AND stage IN ({}) AND player", (0..=last as i64).join(","))
}

fn read(row: &QueryResult) -> Result<Envelope> {
    let (number, token, root, id, command, body, stage, outcome): (_, _, _, _, _, _, i32, _) =
        row.try_get_many_by_index()?;
    let stage = match stage {
        0 => Stage::Due,
        1 => Stage::Resting,
        2 => Stage::Failed,
        3 => Stage::Applied,
        _ => Stage::Discarded,
    };
    Ok(Envelope { number, address: Address { token, root, id }, command, body, stage, outcome })
}
