//! The node's calls that change several players at once.

use super::Node;
use crate::{
    pending::Pending,
    player::{
        Each, Outcome, Parties, States, Tx,
        records::{Party, Patch, PatchError, Patched},
        trade,
    },
};

impl Node {
    /// Changes several players or guilds in one closure, all or nothing through any crash.
    ///
    /// Name each as a `&Player` or with [`Players::party`](crate::Players::party). One who is
    /// offline is loaded for the trade and let go again. One who is logged in on another node
    /// stays there, and the error is a [`Conflict`](crate::ErrorKind::Conflict).
    ///
    /// If all are logged in here, the trade keeps its place among the updates of each. Otherwise
    /// they play on while the others are loaded. `edit` must not block.
    ///
    /// ```
    /// # use gamenode::{Node, Player, starter::Hero};
    /// # async fn pay(node: Node, ada: Player<Hero>) -> gamenode::Result<()> {
    /// let bob = node.players::<Hero>().party(7);
    /// node.trade((&ada, bob), |(ada, bob)| {
    ///     ada.profile.gold -= 10;
    ///     bob.profile.gold += 10;
    /// })
    /// .await
    /// # }
    /// ```
    pub fn trade<P: Parties, R: Outcome + 'static>(
        &self,
        parties: P,
        edit: impl FnOnce(States<'_, P>) -> R + Send + 'static,
    ) -> Pending<R::Value, R::Error> {
        self.trade_with(parties, |states, _| edit(states))
    }

    /// Like [`trade`](Self::trade), with a [`Tx`] for each party: `|(a, b), [a_tx, b_tx]|`.
    pub fn trade_with<P: Parties, R: Outcome + 'static>(
        &self,
        parties: P,
        edit: impl FnOnce(States<'_, P>, &mut Each<P, Tx<'_>>) -> R + Send + 'static,
    ) -> Pending<R::Value, R::Error> {
        trade(&self.running.services, parties, edit)
    }

    /// Like [`trade`](Self::trade), by the names of tables and columns. The roots may differ.
    ///
    /// Only the first patch may have a `once_key`, which covers them all.
    pub fn trade_patches(&self, parties: Vec<(Party, Patch)>) -> Pending<Vec<Patched>, PatchError> {
        Party::trade(&self.running.services, parties)
    }
}
