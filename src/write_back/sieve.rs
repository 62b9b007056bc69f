//! Writes what SQL accepts of some frames, and holds back the rest.
//!
//! A rejected run of changes is halved, in order, until the culprit stands alone. So finding one
//! takes a few dozen attempts, and a rejection that only coalescing caused goes away.

use foldhash::HashMap;

use super::{
    edits::Edits,
    plan::{Plan, attempt, is_rejection},
};
use crate::{
    data::{Frame, PlayerId, RowOp},
    error::{Error, Result},
    store::{Sql, Txn},
};

/// A root table and an id.
pub(crate) type Who = (String, PlayerId);

/// What has been held back.
#[derive(Default)]
pub(super) struct Sieve {
    /// Each a frame of one change, in order.
    pub(super) changes: Vec<Frame>,
    /// Whose changes are held back, each with the reason unless he was frozen before.
    pub(super) players: HashMap<Who, Option<String>>,
    pub(super) first_rejection: Option<Error>,
}

impl Sieve {
    pub(super) fn new(frozen: Vec<Who>) -> Self {
        Self { players: frozen.into_iter().map(|who| (who, None)).collect(), ..Self::default() }
    }

    pub(super) async fn write(&mut self, sql: &Sql, txn: &Txn, frames: Vec<Frame>) -> Result<()> {
        let mut runs = vec![frames];
        while let Some(mut run) = runs.pop() {
            let (edits, held) = self.separate(&run)?;
            let plan = match Plan::new(sql, &edits).await {
                Err(error) if !is_rejection(&error) => return Err(error),
                plan => plan,
            };
            let mut outcome = match &plan {
                Ok(plan) => attempt(txn, "run", plan.write(txn)).await?,
                Err(error) => Err(error.clone()),
            };
            if let (Err(_), [frame]) = (&outcome, &run[..]) {
                run = split(frame)?;
            }
            if let (Err(_), Ok(plan), [_]) = (&outcome, &plan, &run[..]) {
                outcome = attempt(txn, "run", plan.write_patiently(txn)).await?;
            }
            match (outcome, &run[..]) {
                (Ok(()), _) => {
                    self.changes.extend(held.changes);
                    self.players.extend(held.players);
                }
                (Err(error), [culprit]) => self.hold_culprit(culprit, error)?,
                (Err(_), _) => {
                    let later_half = run.split_off(run.len() / 2);
                    runs.extend([later_half, run]);
                }
            }
        }
        Ok(())
    }

    /// Coalesces the changes that are free to go, and returns them with what else to hold back.
    fn separate(&self, run: &[Frame]) -> Result<(Edits, Self)> {
        let (mut edits, mut held) = (Edits::default(), Self::default());
        for frame in run {
            let contents = edits.open(frame)?;
            contents.for_each_change(|change| {
                let players = if self.players.is_empty() { vec![] } else { owners(&edits, change) };
                let is_held =
                    |who: &Who| self.players.contains_key(who) || held.players.contains_key(who);
                let Some((root, id)) = players.iter().find(|who| is_held(who)) else {
                    return edits.add(change);
                };
                let reason = format!("he shares a change with {root} {id}, who is frozen");
                let others: Vec<_> = players.iter().filter(|who| !is_held(who)).cloned().collect();
                held.players.extend(others.into_iter().map(|who| (who, Some(reason.clone()))));
                held.changes.push(contents.single(change));
                Ok(())
            })?;
        }
        Ok((edits, held))
    }

    fn hold_culprit(&mut self, culprit: &Frame, error: Error) -> Result<()> {
        let players = players_of(culprit)?.into_iter();
        self.players.extend(players.map(|who| (who, Some(error.to_string()))));
        self.changes.push(culprit.clone());
        self.first_rejection.get_or_insert(error);
        Ok(())
    }
}

/// Whom a frame of one change touches.
pub(super) fn players_of(single: &Frame) -> Result<Vec<Who>> {
    let (mut tables, mut players) = (Edits::default(), Vec::new());
    tables.open(single)?.for_each_change(|change| {
        players = owners(&tables, change);
        Ok(())
    })?;
    Ok(players)
}

/// Whom a change touches, among `tables`.
fn owners(tables: &Edits, change: &[RowOp]) -> Vec<Who> {
    let mut players: Vec<Who> = Vec::new();
    for op in change {
        if let Some(layout) = tables.layout(op.table)
            && !players.iter().any(|(root, id)| *id == op.owner && *root == layout.root)
        {
            players.push((layout.root.clone(), op.owner));
        }
    }
    players
}

/// A frame for each change of `frame`.
fn split(frame: &Frame) -> Result<Vec<Frame>> {
    let (contents, mut singles) = (frame.open()?, Vec::new());
    contents.for_each_change(|change| {
        singles.push(contents.single(change));
        Ok(())
    })?;
    Ok(singles)
}
