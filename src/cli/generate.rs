//! `gamenode generate`

use std::path::PathBuf;

use gamenode::generate::Generator;

use crate::{
    failure::Failure,
    output::{self, harmless},
    runtime,
    settings::Settings,
};

/// Write entities, the player's struct and settings for an existing MySQL database
///
/// It reads the database in GAMENODE_DATABASE_URL or the settings, and never changes it. Run it
/// again after a change of schema: mod.rs, node.toml and your other files stay as they are.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The table with one row for each player
    #[arg(long, value_name = "TABLE")]
    root: String,
    /// The folder of the Rust module to write, such as src/game
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The name of the player's struct [default: the root's name with "Data" after it]
    #[arg(long)]
    name: Option<String>,
    /// A column that holds the player's id, in one table or in any
    #[arg(long, value_name = "[TABLE.]COLUMN")]
    owner: Vec<String>,
    /// A table to leave out
    #[arg(long, value_name = "TABLE")]
    skip: Vec<String>,
    /// A date, time, decimal or enum to hold in a String
    #[arg(long, value_name = "TABLE.COLUMN")]
    text: Vec<String>,
    /// Replace generated files even if they have been edited
    #[arg(long)]
    overwrite: bool,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<(), Failure> {
        let database = settings.load()?.database_url;
        let mut generator = Generator::new(self.root);
        (generator.name, generator.overwrite) = (self.name, self.overwrite);
        (generator.owners, generator.skipped) = (self.owner, self.skip);
        generator.text_columns = self.text;
        let report = runtime::block_on(async { Ok(generator.run(&database, &self.out).await?) })?;

        for (heading, lines) in [("Taken", &report.taken), ("Left out", &report.left_out)] {
            if !lines.is_empty() {
                output::line(format_args!("{heading}:"))?;
            }
            for (name, reason) in lines {
                output::line(harmless(&format!("  {name}: {reason}")))?;
            }
        }
        let (count, out, name) = (report.written.len(), self.out.display(), report.name);
        output::line(format_args!("Wrote {count} files to {out}. The player's struct is {name}."))?;
        Ok(())
    }
}
