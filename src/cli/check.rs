//! `gamenode check`: whether Redis agrees with SQL.

use gamenode::{
    Config, ErrorKind,
    operate::{BoardChecked, Check, Checked, HashesChecked, check},
};
use itertools::Itertools;

use crate::{failure::Failure, output};

const IDS_SHOWN: usize = 20;

/// Compare the players' hashes and the boards' zsets with SQL
///
/// Nodes may be running: a change that is on its way is not reported. It fails if it finds a
/// difference and was not asked to repair.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Take wrong hashes and zsets out of use, so that the nodes make them again from SQL
    #[arg(long)]
    repair: bool,
    /// Print the findings as JSON, with every id
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self, config: &Config) -> Result<(), Failure> {
        let how = if self.repair { Check::Repair } else { Check::Report };
        let checked = check(config, how).wait()?;
        if self.json {
            output::json(&checked)?
        } else {
            print(&checked)?
        }
        let found = output::counted(checked.differences(), "difference");
        match (checked.differences(), how) {
            (0, _) => {}
            (_, Check::Repair) => output::note(format_args!("Repaired {found}.")),
            _ => {
                let message = format_args!("found {found}; run `gamenode check --repair`");
                return Err(Failure::new(ErrorKind::Damaged, message));
            }
        }
        Ok(())
    }
}

fn print(checked: &Checked) -> std::io::Result<()> {
    for HashesChecked { root, same, alike, unusable, wrong, .. } in &checked.hashes {
        let count = wrong.len();
        output::line(format_args!(
            "hashes {root}: same={same} alike={alike} unusable={unusable} wrong={count}"
        ))?;
        if count > 0 {
            let more = if count > IDS_SHOWN { " ..." } else { "" };
            output::line(format_args!(
                "  wrong: {}{more}",
                wrong.iter().take(IDS_SHOWN).join(" ")
            ))?;
        }
    }
    for BoardChecked { board, published, scores, missing, ghosts, .. } in &checked.boards {
        output::line(if *published {
            format!("board {board}: scores={scores} missing={missing} ghosts={ghosts}")
        } else {
            format!("board {board}: no zsets are in use until a running node has built them")
        })?;
    }
    Ok(())
}
