//! Stores the letters that are sent by themselves, many in one transaction and in order.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use tokio::sync::mpsc;

use super::Postman;
use crate::{
    error::Result,
    inbox::{self, Envelope, PAGE},
    store::{Writes, racing},
    tier::{existing, not_found},
};

/// A letter at the counter. `answer` learns whether its key had been used.
pub(super) struct Posting {
    pub(super) letter: Envelope,
    pub(super) answer: Box<dyn FnOnce(Result<bool>) + Send + Sync>,
}

impl Postman {
    /// Runs until the node stops.
    pub(super) async fn serve_counter(&self, mut queue: mpsc::Receiver<Posting>) {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, PAGE).await > 0 {
            match racing(|| self.store(&batch)).await {
                Ok(answers) => {
                    batch.drain(..).zip(answers).for_each(|(sent, answer)| (sent.answer)(answer));
                    self.bell.notify_one();
                }
                Err(error) => batch.drain(..).for_each(|sent| (sent.answer)(Err(error.clone()))),
            }
        }
    }

    async fn store(&self, batch: &[Posting]) -> Result<Vec<Result<bool>>> {
        let txn = self.tiers.seat.sql.begin().await?;
        let addresses = batch.iter().map(|sent| &sent.letter.address);
        let keyed = addresses.clone().filter(|to| to.senders_key().is_some()).collect_vec();
        let mut used: HashSet<_> = Envelope::at(&txn, &keyed).await?.into_keys().collect();

        let mut sizes = HashMap::default();
        for root in self.homes.iter().map(|home| home.root()) {
            let ids = addresses.clone().filter(|to| to.root == root.name()).map(|to| to.id);
            let ids = existing(&txn, root, &ids.unique().collect_vec()).await?;
            let waiting = inbox::sizes(&txn, root.name(), &ids).await?;
            let size = |id| ((root.name(), id), waiting.get(&id).copied().unwrap_or(0));
            sizes.extend(ids.into_iter().map(size));
        }

        let (mut answers, mut rows) = (Vec::new(), Vec::new());
        for Posting { letter, .. } in batch {
            let to = &letter.address;
            answers.push(match sizes.get_mut(&(to.root.as_str(), to.id)) {
                None => Err(not_found(&to.root, to.id)),
                Some(_) if used.contains(to) => Ok(true),
                Some(size) if *size >= self.post.config.inbox_limit.into() => {
                    Err(self.post.overflow(to))
                }
                Some(size) => {
                    *size += 1;
                    used.insert(to.clone());
                    rows.push(letter.row());
                    Ok(false)
                }
            });
        }
        if !rows.is_empty() {
            let layout = &self.homes[0].root().side_table(inbox::TABLE)?.layout;
            Writes::insert(&txn, layout, &rows.iter().collect_vec()).await?;
            self.tiers.seat.commit(txn).await?;
        }
        Ok(answers)
    }
}
