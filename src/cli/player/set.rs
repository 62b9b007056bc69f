//! `gamenode player set`.
//!
//! The change is an ordinary update on a node that lives for the one command, so it is checked,
//! ranked and stored like any other.

use gamenode::{
    Config, Node, Tier,
    records::{Patch, Records, Step, Value},
};
use itertools::{Itertools, izip};
use serde::Serialize;

use super::{Signature, Who};
use crate::{failure::Failure, output};

/// Change some of his columns, all or none, and log it
///
/// If he is logged in, his node makes the change between two of his updates, and he plays on.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    who: Who,
    /// Such as gold=500, gold+=100, gold-=100, item[7].count=3, or title:=NULL
    #[arg(required = true, value_name = "CHANGE", value_parser = Change::parse)]
    changes: Vec<Change>,
    /// End his login first, for a game that keeps a copy of his data or lacks the column
    #[arg(long)]
    end_login: bool,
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
    /// `None` if it was NULL, or there was no such row.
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
        let records = node.records(root)?;
        // A slip of the finger should not cost him his login.
        self.changes.iter().try_for_each(|change| change.check(&records))?;
        let (reads, writes): (Vec<_>, Vec<_>) =
            self.changes.iter().map(|change| change.steps(root)).unzip();
        let results = self.run_anywhere(node, &records, [reads, writes].concat())?;
        let (before, after) = results.split_at(self.changes.len());
        let changed = izip!(&self.changes, before, after).map(|(change, before, after)| Changed {
            column: change.target.clone(),
            before: (*before != Value::Null).then(|| before.to_string()),
            after: after.to_string(),
        });
        Ok(changed.collect())
    }

    fn run_anywhere(
        &self,
        node: &Node,
        records: &Records,
        steps: Vec<Step>,
    ) -> gamenode::Result<Vec<Value>> {
        let (root, id) = (records.root(), self.who.id);
        let patched = match (records.tier(id).wait()?, self.end_login) {
            (Tier::Online, false) => return node.mail().patch(root, id, steps).wait(),
            (Tier::Online, true) => {
                let session = records.login(id).wait()?;
                output::note(format_args!("{root} {id} was online: his login has ended"));
                session.patch(Patch::new(steps))
            }
            _ => records.patch(id, Patch::new(steps)),
        };
        Ok(patched.wait()?.results)
    }
}

fn start_node(config: &Config) -> gamenode::Result<Node> {
    let mut config = config.clone();
    config.threads = 1;
    // The command asks for no ranks, so it need not load them.
    config.boards.values_mut().for_each(|board| board.index &= config.redis_url.is_none());
    Node::builder(config).configured_players().start().wait()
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

    /// One that reads the cell, and one that changes it.
    fn steps(&self, root: &str) -> (Step, Step) {
        let (table, column) = (self.table.as_deref().unwrap_or(root), &self.column);
        let key = || self.key.iter().map(|part| Value::from(part.as_str())).collect_vec();
        let write = match self.operation.clone() {
            Operation::Set(value) => Step::set(table, key(), column, value),
            Operation::Add(amount) => Step::add(table, key(), column, amount),
        };
        (Step::get(table, key(), column), write)
    }

    fn check(&self, records: &Records) -> Result<(), Failure> {
        let (root, tables, column) = (records.root(), records.tables(), &self.column);
        let name = self.table.as_deref().unwrap_or(root);
        let table = tables.iter().find(|table| table.name == name).ok_or_else(|| {
            let known = tables.iter().map(|table| &table.name).join(", ");
            Failure::invalid(format_args!(
                "{name:?} is not under [roots.{root}], which has: {known}"
            ))
        })?;
        let mut names = table.columns.iter().map(|column| &column.name);
        if names.clone().any(|name| name.eq_ignore_ascii_case(column)) {
            return Ok(());
        }
        let known = names.join(", ");
        Err(Failure::invalid(format_args!("{name} has no column {column:?}; it has: {known}")))
    }
}

impl Changed {
    fn describe(&self) -> String {
        format!("{}: {} -> {}", self.column, self.before.as_deref().unwrap_or("-"), self.after)
    }
}
