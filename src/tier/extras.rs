//! What a claim reads besides the game's tables.
//!
//! SQL spends a look-up on each player and each table or season, even one that has no rows, as most
//! seasons and the frozen players mostly have not. So one statement first finds those that have any.

use foldhash::HashMap;

use super::{
    Tiers,
    load::{RowsByPlayer, read_table},
};
use crate::{
    data::{PlayerId, Root, Row},
    error::Result,
    inbox::Envelope,
    store::{Probe, Select, Txn},
    write_back::Frozen,
};

#[derive(Default)]
pub(super) struct Extras {
    pub(super) frozen: Vec<Frozen>,
    pub(super) letters: HashMap<PlayerId, Vec<Envelope>>,
    pub(super) scores: RowsOfOneTable,
    pub(super) once_keys: RowsOfOneTable,
}

#[derive(Default)]
pub(super) struct RowsOfOneTable(RowsByPlayer);

impl RowsOfOneTable {
    pub(super) fn take(&mut self, id: PlayerId) -> Result<Vec<Row>> {
        let tables = self.0.remove(&id).transpose()?;
        Ok(tables.and_then(|mut tables| tables.pop()).unwrap_or_default())
    }
}

impl Tiers {
    /// `ids` are locked, and about to be claimed.
    pub(super) async fn read_extras(
        &self,
        txn: &Txn,
        root: &Root,
        ids: &[PlayerId],
    ) -> Result<Extras> {
        let mut probes = vec![
            Probe("gamenode_frozen WHERE root = ?", vec![root.name().into()]),
            Probe("gamenode_once WHERE root = ?", vec![root.name().into()]),
            Probe("gamenode_mail WHERE stage IN (0, 1)", Vec::new()),
        ];
        let season =
            |values: [_; 2]| Probe("game_ranking WHERE board = ? AND season = ?", values.into());
        probes.extend(self.rules.seasons_to_load(root).map(season));
        let found = Probe::run(txn, &probes).await?;

        let (mut extras, mut ids) = (Extras::default(), ids.to_vec());
        if found[0] {
            extras.frozen = Frozen::among(txn, root.name(), &ids).await?;
            ids.retain(|id| extras.frozen.iter().all(|frozen| frozen.who.1 != *id));
        }
        if found[1] {
            extras.once_keys.0 = self.read_once_keys(txn, root, &ids).await?;
        }
        if found[2] {
            extras.letters = Envelope::wake(txn, root.name(), &ids).await?;
        }
        let seasons = probes.into_iter().zip(found).skip(3).filter(|(_, found)| *found);
        let seasons: Vec<_> = seasons.map(|(probe, _)| probe.1).collect();
        if !seasons.is_empty() {
            let any_season = vec!["board = ? AND season = ?"; seasons.len()].join(" OR ");
            let table = root.scores_table();
            let select = Select::table(table, &format!("({any_season})"), seasons.concat());
            extras.scores.0 = ids.iter().map(|&id| (id, Ok(Vec::new()))).collect();
            read_table(txn, table, &select, &ids, &mut extras.scores.0).await?;
        }
        Ok(extras)
    }
}
