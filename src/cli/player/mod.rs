//! `gamenode player`: seeing and fixing one player.

mod set;

use std::env;

use gamenode::{
    Config, PlayerId, Privacy,
    operate::{Edit, EditLog},
    sea_orm::prelude::DateTimeUtc,
};
use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::{
    failure::Failure,
    hold::RootArg,
    output::{self, counted},
};

/// Show, change, export or erase one player, online or not
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show his rows as SQL has them, a few seconds old at most. His login goes on
    Show(Who),
    Set(set::Args),
    /// Print all that is stored of him as JSON, with the node's own records. His login goes on
    Export(Who),
    /// End his login, and delete him from every store and board for good
    Erase {
        #[command(flatten)]
        who: Who,
        #[command(flatten)]
        signature: Signature,
        /// Confirm that it cannot be undone
        #[arg(long, required = true)]
        yes: bool,
    },
    /// List what `set` and `erase` have done to him
    Log(Who),
}

#[derive(clap::Args)]
struct Who {
    /// The player
    #[arg(allow_negative_numbers = true)]
    id: PlayerId,
    #[command(flatten)]
    root: RootArg,
}

#[derive(clap::Args)]
struct Signature {
    /// Your name, for the log [default: the name of your login]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Why, for the log
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
}

impl Args {
    pub(crate) fn run(self, config: &Config) -> Result<(), Failure> {
        match self.action {
            Action::Show(who) => show(who.export(config)?, who.root.name(config)?, self.json),
            Action::Set(args) => args.run(config, self.json),
            Action::Export(who) => Ok(output::line(format_args!("{:#}", who.export(config)?))?),
            Action::Erase { who, signature, .. } => erase(config, &who, &signature, self.json),
            Action::Log(who) => print_log(&who.log(config)?.list().wait()?, self.json),
        }
    }
}

impl Who {
    fn export(&self, config: &Config) -> Result<Json, Failure> {
        Ok(Privacy::open(config).wait()?.export(self.root.name(config)?, self.id).wait()?)
    }

    fn log(&self, config: &Config) -> Result<EditLog, Failure> {
        Ok(EditLog::new(config, self.root.name(config)?, self.id))
    }
}

impl Signature {
    /// Does `act` only once it is in the log.
    fn logged<T>(
        &self,
        log: &EditLog,
        action: &str,
        act: impl FnOnce() -> Result<T, Failure>,
        describe: impl FnOnce(&T) -> String,
    ) -> Result<T, Failure> {
        let login =
            || ["SUDO_USER", "USER", "USERNAME"].iter().find_map(|name| env::var(name).ok());
        let operator = self.by.clone().or_else(login).unwrap_or_else(|| "unknown".into());
        let edit = log.begin(&operator, action, &self.reason).wait()?;
        let done = act();
        let outcome = done.as_ref().map_or_else(|failure| format!("error: {failure}"), describe);
        if let Err(error) = log.finish(edit, &outcome).wait() {
            output::note(format_args!(
                "warning: the log has the edit, but not its outcome: {error}"
            ));
        }
        done
    }
}

fn show(export: Json, root: &str, as_json: bool) -> Result<(), Failure> {
    let tables = export.as_object().into_iter().flatten();
    let tables = tables.filter(|(name, _)| !name.starts_with("gamenode_"));
    if as_json {
        return Ok(output::json(&Json::from_iter(
            tables.map(|(name, rows)| (name, rows.clone())),
        ))?);
    }
    let cell = |value: &Json| match value {
        Json::Null => "NULL".into(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    };
    for (name, rows) in tables.sorted_by_key(|(name, _)| *name != root) {
        let rows = rows.as_array().into_iter().flatten().filter_map(Json::as_object).collect_vec();
        let Some(first) = rows.first() else { continue };
        output::line(format_args!("{name}: {}", counted(rows.len() as u64, "row")))?;
        let cells = rows.iter().map(|row| row.values().map(cell).collect()).collect_vec();
        output::table(&first.keys().map(String::as_str).collect_vec(), &cells)?;
        output::line("")?;
    }
    Ok(())
}

fn erase(config: &Config, who: &Who, signature: &Signature, as_json: bool) -> Result<(), Failure> {
    let (root, privacy) = (who.root.name(config)?, Privacy::open(config).wait()?);
    let erase = || Ok(privacy.erase(root, who.id).wait()?);
    let erased = signature.logged(&who.log(config)?, "erase", erase, |_| "erased".into())?;
    if !erased.boards_updated {
        output::note("No node has answered. The next one to run takes him off the boards.");
    }
    if as_json {
        let report = json!({"rows": erased.rows, "boards_updated": erased.boards_updated});
        return Ok(output::json(&report)?);
    }
    Ok(output::line(format_args!("erased {root} {}: {}", who.id, counted(erased.rows, "row")))?)
}

fn print_log(edits: &[Edit], as_json: bool) -> Result<(), Failure> {
    let rows =
        edits.iter().map(|Edit { begun_micros, operator, action, reason, outcome, .. }| {
            let time = DateTimeUtc::from_timestamp(begun_micros / 1_000_000, 0).unwrap_or_default();
            vec![
                format!("{time:?}"),
                operator.clone(),
                action.clone(),
                reason.clone(),
                outcome.clone(),
            ]
        });
    let header = ["Time", "Operator", "Action", "Reason", "Outcome"];
    if as_json {
        let object = |row| Json::from_iter(header.map(str::to_lowercase).into_iter().zip(row));
        return Ok(output::json(&rows.map(object).collect_vec())?);
    }
    Ok(output::table(&header, &rows.collect_vec())?)
}
