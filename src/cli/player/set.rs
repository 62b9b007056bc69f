//! `gamenode player set`.
//!
//! The change is an ordinary update on a node that lives for the one command, so it is checked,
//! ranked and stored like any other.

use gamenode::{
    Config, ErrorKind, Node, PlayerId, Tier,
    records::{Patch, PatchError, Records, Snapshot, Step, Value},
};
use itertools::{Itertools, izip};
use serde::Serialize;

use super::{Signature, Who};
use crate::{failure::Failure, output};

/// Change some of his columns, all or none, and log it
///
/// If he is logged in, that login ends first, as it would at a second login. Every update that was
/// acknowledged to him is kept, and his next login sees the change.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    who: Who,
    /// Such as gold=500, gold+=100, gold-=100, item[7].count=3, or title:=NULL
    #[arg(required = true, value_name = "CHANGE", value_parser = Change::parse)]
    changes: Vec<Change>,
    #[command(flatten)]
    signature: Signature,
}

#[derive(Clone)]
struct Change {
    /// As it was typed.
    text: String,
    target: String,
    /// `None` is the root table.
    table: Option<String>,
    key: Vec<String>,
    column: String,
    operation: Operation,
}

#[derive(Clone)]
enum Operation {
    Set(Value),
    Add(Value),
}

#[derive(Serialize)]
struct Changed {
    column: String,
    /// `None` if there was no such row.
    before: Option<String>,
    after: String,
}

impl Args {
    pub(super) fn run(self, config: &Config, as_json: bool) -> Result<(), Failure> {
        let (root, log) = (self.who.root.name(config)?, self.who.log(config)?);
        let action = format!("set {}", self.changes.iter().map(|change| &change.text).join(" "));
        let set = || {
            let node = start_node(config)?;
            let changed = self.apply(&node, root);
            let stopped = node.shutdown().wait();
            // The change is durable either way, and a failure would invite a second `+=`.
            if let Err(error) = stopped {
                output::note(format_args!("warning: {error}"));
            }
            changed
        };
        let describe = |changed: &Vec<Changed>| changed.iter().map(Changed::describe).join(", ");
        let changed = self.signature.logged(&log, &action, set, describe)?;
        if as_json {
            return Ok(output::json(&changed)?);
        }
        let row =
            |Changed { column, before, after }| vec![column, before.unwrap_or("-".into()), after];
        Ok(output::table(
            &["Column", "Before", "After"],
            &changed.into_iter().map(row).collect_vec(),
        )?)
    }

    fn apply(&self, node: &Node, root: &str) -> Result<Vec<Changed>, Failure> {
        let (records, id) = (node.records(root)?, self.who.id);
        // A slip of the finger should not cost him his login.
        let places: Vec<_> =
            self.changes.iter().map(|change| change.place(&records)).try_collect()?;
        let patch = Patch::new(self.changes.iter().map(|change| change.step(root)));
        let (before, after) = patch_anywhere(&records, id, patch)?;
        let changed = izip!(&self.changes, places, after).map(|(change, place, after)| Changed {
            column: change.target.clone(),
            before: place.read(&before, &change.key).map(ToString::to_string),
            after: after.to_string(),
        });
        Ok(changed.collect())
    }
}

fn start_node(config: &Config) -> gamenode::Result<Node> {
    let mut config = config.clone();
    config.threads = 1;
    // The command asks for no ranks, so it need not load them.
    config.boards.values_mut().for_each(|board| board.index &= config.redis_url.is_none());
    Node::builder(config).configured_players().start().wait()
}

/// Returns his rows before the patch, and the result of each step.
fn patch_anywhere(
    records: &Records,
    id: PlayerId,
    patch: Patch,
) -> Result<(Snapshot, Vec<Value>), Failure> {
    let (before, patched) = if records.tier(id).wait()? == Tier::Online {
        let session = records.login(id).wait()?;
        output::note(format_args!("{} {id} was online: his login has ended", records.root()));
        (session.snapshot(), session.patch(patch).wait())
    } else {
        (records.look(id).wait()?, records.patch(id, patch).wait())
    };
    match patched {
        Ok(patched) => Ok((before, patched.results)),
        Err(PatchError::Node(error)) => Err(error.into()),
        Err(refusal) => Err(Failure::new(ErrorKind::Conflict, refusal)),
    }
}

/// Where a change's cell is in a [`Snapshot`].
struct Place {
    table: usize,
    key: Vec<usize>,
    column: usize,
}

impl Place {
    fn read<'a>(&self, snapshot: &'a Snapshot, key: &[String]) -> Option<&'a Value> {
        let has_key = |row: &&Vec<Value>| {
            self.key.iter().zip(key).all(|(&column, wanted)| match &row[column] {
                Value::Text(text) => **text == **wanted,
                other => other.to_string() == *wanted,
            })
        };
        snapshot.tables[self.table].iter().find(has_key).map(|row| &row[self.column])
    }
}

impl Change {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let forms = "write COLUMN=VALUE, TABLE.COLUMN=VALUE or TABLE[KEY].COLUMN=VALUE, \
                     with +=, -= or :=NULL in place of = if you like";
        let (left, value) = text.split_once('=').ok_or(forms)?;
        let target = left.strip_suffix(['+', '-', ':']).unwrap_or(left);
        let operation = match &left[target.len()..] {
            "" => Operation::Set(value.into()),
            "+" => Operation::Add(value.into()),
            "-" => Operation::Add(format!("-{value}").into()),
            _ if value == "NULL" => Operation::Set(Value::Null),
            _ => return Err(forms),
        };
        let (row, column) = target.rsplit_once('.').unwrap_or(("", target));
        let (table, key) = match row.split_once('[') {
            Some((table, key)) => (table, key.strip_suffix(']').ok_or(forms)?.split(',').collect()),
            None => (row, Vec::new()),
        };
        Ok(Self {
            text: text.into(),
            target: target.into(),
            table: (!table.is_empty()).then(|| table.into()),
            key: key.into_iter().map(Into::into).collect(),
            column: column.into(),
            operation,
        })
    }

    fn step(&self, root: &str) -> Step {
        let table = self.table.as_deref().unwrap_or(root);
        let key = self.key.iter().map(|part| Value::from(part.as_str())).collect_vec();
        match self.operation.clone() {
            Operation::Set(value) => Step::set(table, key, &self.column, value),
            Operation::Add(amount) => Step::add(table, key, &self.column, amount),
        }
    }

    fn place(&self, records: &Records) -> Result<Place, Failure> {
        let (tables, name) = (records.tables(), self.table.as_deref().unwrap_or(records.root()));
        let (table, schema) =
            tables.iter().find_position(|it| it.name == name).ok_or_else(|| {
                let (root, known) = (records.root(), tables.iter().map(|it| &it.name).join(", "));
                Failure::invalid(format_args!(
                    "{name:?} is not under [roots.{root}], which has: {known}"
                ))
            })?;
        let position = |wanted: &String| {
            let mut names = schema.columns.iter().map(|column| &column.name);
            names.clone().position(|name| name.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
                let known = names.join(", ");
                Failure::invalid(format_args!("{name} has no column {wanted:?}; it has: {known}"))
            })
        };
        let key = schema.key.iter().map(position).try_collect()?;
        Ok(Place { table, key, column: position(&self.column)? })
    }
}

impl Changed {
    fn describe(&self) -> String {
        format!("{}: {} -> {}", self.column, self.before.as_deref().unwrap_or("-"), self.after)
    }
}
