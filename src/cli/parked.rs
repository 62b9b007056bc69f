//! `gamenode parked`: the changes that SQL has rejected.

use clap::Subcommand;
use gamenode::{ErrorKind, ParkedGroup, Parking, PlayerId};
use itertools::Itertools;
use serde_json::json;

use crate::{failure::Failure, output, settings::Settings};

/// List, retry or discard the changes that the database has rejected
///
/// The players of such a change are frozen: they cannot log in until it is retried or discarded.
/// Players who share a change are dealt with together. It works beside a running node.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON, with every change
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List the frozen players, and why (the default)
    List,
    /// Print a frozen player's changes, row by row
    Show(Who),
    /// Write a player's changes, all or none, once the cause is mended
    Retry {
        /// The player's id
        #[arg(required_unless_present = "all", allow_negative_numbers = true)]
        id: Option<PlayerId>,
        /// His root table, if several have a frozen player with this id
        #[arg(long, value_name = "TABLE")]
        root: Option<String>,
        /// Retry everybody's
        #[arg(long, conflicts_with_all = ["id", "root"])]
        all: bool,
    },
    /// Drop a player's changes for good, which leaves him as he was before the first
    Discard(Who),
}

#[derive(clap::Args)]
struct Who {
    /// The player's id
    #[arg(allow_negative_numbers = true)]
    id: PlayerId,
    /// His root table, if several have a frozen player with this id
    #[arg(long, value_name = "TABLE")]
    root: Option<String>,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<(), Failure> {
        let parking = Parking::open(&settings.load()?).wait()?;
        let groups = parking.list().wait()?;
        let retry =
            |group: &ParkedGroup| parking.retry(&group.players[0].root, group.players[0].id).wait();
        match self.action.unwrap_or(Action::List) {
            Action::List if self.json => print_json(&groups),
            Action::List => list(&groups),
            Action::Show(who) if self.json => print_json([who.find(&groups)?]),
            Action::Show(who) => show(who.find(&groups)?),
            Action::Retry { id: Some(id), root, .. } => {
                report("Wrote", &[retry(Who { id, root }.find(&groups)?)?], self.json)
            }
            Action::Retry { id: None, .. } => {
                let (written, errors): (Vec<_>, Vec<_>) =
                    groups.iter().map(retry).partition_result();
                report("Wrote", &written, self.json)?;
                errors.iter().for_each(|error| output::note(output::harmless(&error.to_string())));
                errors.first().map_or(Ok(()), |first| {
                    let message =
                        format_args!("{} of {} groups stay frozen", errors.len(), groups.len());
                    Err(Failure::new(first.kind(), message))
                })
            }
            Action::Discard(who) => {
                let player = &who.find(&groups)?.players[0];
                report("Discarded", &[parking.discard(&player.root, player.id).wait()?], self.json)
            }
        }
    }
}

impl Who {
    fn find<'a>(&self, groups: &'a [ParkedGroup]) -> Result<&'a ParkedGroup, Failure> {
        let Self { id, root } = self;
        let mut found = groups.iter().filter(|group| {
            let mut players = group.players.iter();
            players.any(|him| him.id == *id && root.as_ref().is_none_or(|root| *root == him.root))
        });
        match (found.next(), found.next()) {
            (Some(group), None) => Ok(group),
            (None, _) => Err(Failure::new(ErrorKind::NotFound, format_args!("{id} is not frozen"))),
            _ => {
                Err(Failure::invalid(format_args!("several roots have a frozen {id}; add --root")))
            }
        }
    }
}

fn list(groups: &[ParkedGroup]) -> Result<(), Failure> {
    if groups.is_empty() {
        return Ok(output::line("Nothing is parked.")?);
    }
    let row = |group: &ParkedGroup| {
        vec![names(group), group.changes.len().to_string(), group.players[0].reason.clone()]
    };
    Ok(output::table(&["players", "changes", "reason"], &groups.iter().map(row).collect_vec())?)
}

fn show(group: &ParkedGroup) -> Result<(), Failure> {
    for him in &group.players {
        output::line(output::harmless(&format!("{} {}: {}", him.root, him.id, him.reason)))?;
    }
    for (number, rows) in (1..).zip(&group.changes) {
        output::line(format_args!("change {number}"))?;
        rows.iter()
            .try_for_each(|row| output::line(format_args!("  {}", output::harmless(row))))?;
    }
    Ok(())
}

fn report(verb: &str, groups: &[ParkedGroup], json: bool) -> Result<(), Failure> {
    if json {
        return print_json(groups);
    }
    for group in groups {
        let changes = output::counted(group.changes.len() as u64, "change");
        output::line(format_args!("{verb} {changes} of {}.", output::harmless(&names(group))))?;
    }
    Ok(())
}

fn print_json<'a>(groups: impl IntoIterator<Item = &'a ParkedGroup>) -> Result<(), Failure> {
    let describe = |group: &ParkedGroup| {
        let players = group.players.iter();
        let players =
            players.map(|him| json!({"root": him.root, "id": him.id, "reason": him.reason}));
        json!({"players": players.collect_vec(), "changes": group.changes})
    };
    Ok(output::json(&groups.into_iter().map(describe).collect_vec())?)
}

fn names(group: &ParkedGroup) -> String {
    group.players.iter().map(|him| format!("{} {}", him.root, him.id)).join(", ")
}
