//! Patches of several players, of any roots, as one change.

use std::{any::Any, fmt, sync::Arc};

use itertools::Itertools;

use super::{Patch, PatchError, Patched, steps};
use crate::{
    error::Error,
    pending::Pending,
    player::{self, Services, Tx, trade::AnyParty},
    state::PlayerState,
};

/// Runs a patch on the draft of one party.
type Run = fn(&mut dyn Any, &mut Tx<'_>, Patch) -> Result<Patched, PatchError>;

/// One player or guild in [`Node::trade_patches`](crate::Node::trade_patches).
///
/// [`Records::party`](super::Records::party) and [`Session::party`](super::Session::party) make one.
pub struct Party {
    untyped: AnyParty,
    run: Run,
}

impl<S: PlayerState> From<player::Party<S>> for Party {
    fn from(party: player::Party<S>) -> Self {
        let run: Run = |draft, tx, patch| {
            steps::run::<S>(draft.downcast_mut().expect("a party gets its own draft"), tx, patch)
        };
        Self { untyped: party.into(), run }
    }
}

impl Party {
    pub(crate) fn trade(
        services: &Arc<Services>,
        parties: Vec<(Self, Patch)>,
    ) -> Pending<Vec<Patched>, PatchError> {
        let (parties, jobs): (Vec<_>, Vec<_>) =
            parties.into_iter().map(|(party, patch)| (party.untyped, (party.run, patch))).unzip();
        player::trade(services, parties, |drafts, txs| run_all(drafts, txs, jobs))
    }
}

impl fmt::Debug for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Party").finish_non_exhaustive()
    }
}

fn run_all(
    drafts: Vec<&mut dyn Any>,
    txs: &mut [Tx<'_>],
    mut jobs: Vec<(Run, Patch)>,
) -> Result<Vec<Patched>, PatchError> {
    let Some((first_tx, other_txs)) = txs.split_first_mut() else { return Ok(Vec::new()) };
    let key = jobs[0].1.once_key.take();
    if jobs.iter().any(|(_, patch)| patch.once_key.is_some()) {
        return Err(Error::invalid("the `once_key` of a trade goes with its first party").into());
    }
    if jobs.iter().any(|(_, patch)| patch.await_sql) {
        first_tx.await_sql_commit();
    }
    let work = |first_tx: &mut Tx<'_>| {
        let mut parties = drafts.into_iter().zip(jobs);
        let first = parties.next().map(|(draft, (run, patch))| run(draft, first_tx, patch));
        let first = first.transpose()?;
        let others =
            parties.zip(other_txs).map(|((draft, (run, patch)), tx)| run(draft, tx, patch));
        first.into_iter().map(Ok).chain(others).try_collect()
    };
    match key {
        Some(key) => first_tx.once(key, work),
        None => work(first_tx),
    }
}
