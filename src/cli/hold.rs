//! `gamenode hold` and `gamenode evict`: editing a player's rows beside a running game.

use std::{ffi::OsString, io, process::Command, time::Duration};

use gamenode::{Config, Editor, ErrorKind, PlayerId};
use humantime_serde::re::humantime;

use crate::{failure::Failure, output};

/// Keep a player out of the game while his rows are edited
///
/// His login ends, and SQL has all his updates before the edit begins. He is released when COMMAND
/// ends or, without one, when you press Enter.
#[derive(clap::Args)]
pub(crate) struct HoldArgs {
    /// The player
    #[arg(allow_negative_numbers = true)]
    id: PlayerId,
    #[command(flatten)]
    root: RootArg,
    /// When the hold ends by itself
    #[arg(long = "for", value_name = "TIME", default_value = "10min", value_parser = humantime::parse_duration)]
    time: Duration,
    /// The program that edits him, with its arguments
    #[arg(last = true)]
    command: Vec<OsString>,
}

/// Have players read from SQL at their next login, after they were edited there
#[derive(clap::Args)]
pub(crate) struct EvictArgs {
    /// The players
    #[arg(required = true, value_name = "ID", allow_negative_numbers = true)]
    ids: Vec<PlayerId>,
    #[command(flatten)]
    root: RootArg,
}

#[derive(clap::Args)]
pub(crate) struct RootArg {
    /// The players' root table [default: the only one in the settings]
    #[arg(long, value_name = "TABLE")]
    root: Option<String>,
}

impl RootArg {
    pub(crate) fn name<'a>(&'a self, config: &'a Config) -> Result<&'a str, Failure> {
        let only = config.roots.keys().next().filter(|_| config.roots.len() == 1);
        let unnamed = || Failure::invalid("name the players' root table with --root");
        self.root.as_ref().or(only).map(String::as_str).ok_or_else(unnamed)
    }

    fn connect(&self, config: &Config) -> Result<Editor, Failure> {
        Ok(Editor::connect(config, self.name(config)?).wait()?)
    }
}

impl HoldArgs {
    pub(crate) fn run(self, config: &Config) -> Result<(), Failure> {
        let hold = self.root.connect(config)?.hold(self.id, self.time).wait()?;
        let edited = self.edit();
        hold.release().wait()?;
        output::note(format_args!("released {}", self.id));
        edited
    }

    fn edit(&self) -> Result<(), Failure> {
        let Some((program, arguments)) = self.command.split_first() else {
            let (id, time) = (self.id, humantime::format_duration(self.time));
            output::line(format_args!("holding {id} for {time}; press Enter to release him"))?;
            let read = io::stdin().read_line(&mut String::new());
            let unread = |error| Failure::invalid(format_args!("cannot read the input: {error}"));
            return read.map(drop).map_err(unread);
        };
        let name = program.display();
        match Command::new(program).args(arguments).status() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => {
                Err(Failure::new(ErrorKind::Unknown, format_args!("{name} ended with {status}")))
            }
            Err(error) => Err(Failure::invalid(format_args!("cannot run {name}: {error}"))),
        }
    }
}

impl EvictArgs {
    pub(crate) fn run(self, config: &Config) -> Result<(), Failure> {
        let editor = self.root.connect(config)?;
        let mut outcome = Ok(());
        // A wrong id must not leave those after it with stale hashes.
        for id in self.ids {
            match editor.evict(id).wait() {
                Ok(()) => output::note(format_args!("evicted {id}")),
                Err(error) => {
                    output::note(format_args!("cannot evict {id}: {error}"));
                    outcome = Err(Failure::new(error.kind(), "not every player was evicted"));
                }
            }
        }
        outcome
    }
}
