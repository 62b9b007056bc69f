//! Between the messages about players and the library's types.

use super::proto::{self, column_schema, login_ended, step, value::Kind};
use crate::{
    LoginEnd, Score,
    error::{Error, Result},
    records::{
        NewRow, Patch, Patched, Records, Snapshot, Step, TableSchema, Value, ValueType, Version,
    },
};

/// Refuses a message whose `oneof` is empty, as it also is if a newer client has filled it.
pub(super) fn required<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| Error::invalid(format_args!("the request has no `{name}`")))
}

impl From<proto::Value> for Value {
    fn from(value: proto::Value) -> Self {
        match value.kind {
            None => Self::Null,
            Some(Kind::Integer(number)) => number.into(),
            Some(Kind::BigInteger(number)) => number.into(),
            Some(Kind::Real(number)) => number.into(),
            Some(Kind::Text(text)) => text.into(),
            Some(Kind::Blob(bytes)) => Self::Bytes(bytes.into()),
        }
    }
}

impl From<Value> for proto::Value {
    fn from(value: Value) -> Self {
        let kind = match value {
            Value::Null => None,
            Value::Int(number) => Some(Kind::Integer(number)),
            Value::BigUnsigned(number) => Some(Kind::BigInteger(number)),
            Value::Float(number) => Some(Kind::Real(number)),
            Value::Text(text) => Some(Kind::Text(text.into())),
            Value::Bytes(bytes) => Some(Kind::Blob(bytes.into())),
        };
        Self { kind }
    }
}

pub(super) fn each<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

impl From<proto::NewRow> for NewRow {
    fn from(row: proto::NewRow) -> Self {
        let values = row.values.into_iter().map(|(column, value)| (column, value.into()));
        Self { table: row.table, values: values.collect() }
    }
}

/// All of a change but whose it is.
pub(super) fn patch(change: proto::ChangeRequest) -> Result<Patch> {
    let if_version = (!change.if_version.is_empty()).then(|| {
        let bytes = change.if_version[..].try_into();
        bytes
            .map(Version)
            .map_err(|_| Error::invalid("`if_version` is not one that the server gave"))
    });
    let mut steps = Vec::with_capacity(change.steps.len());
    for given in change.steps {
        steps.push(step(required(given.step, "step")?)?);
    }
    Ok(Patch {
        steps,
        if_version: if_version.transpose()?,
        wants_version: change.wants_version,
        once_key: (!change.once_key.is_empty()).then_some(change.once_key),
        await_sql: change.await_sql,
    })
}

fn step(step: step::Step) -> Result<Step> {
    Ok(match step {
        step::Step::Set(step::Set { table, key, column, value }) => {
            Step::Set { table, key: each(key), column, value: value.into() }
        }
        step::Step::Add(step::Add { table, key, column, amount, floor }) => {
            let (amount, floor) = (amount.into(), floor.map(Into::into));
            Step::Add { table, key: each(key), column, amount, floor }
        }
        step::Step::Insert(row) => Step::Insert(row.into()),
        step::Step::Put(row) => Step::Put(row.into()),
        step::Step::DeleteRow(step::Delete { table, key }) => {
            Step::Delete { table, key: each(key) }
        }
        step::Step::ClearTable(table) => Step::Clear { table },
        step::Step::Submit(submit) => {
            let mut score = score(submit.score, submit.subscore);
            if let Some(division) = submit.division {
                score = score.division(division.parse::<crate::Division>()?);
            }
            if let Some(metadata) = submit.metadata {
                score = score.metadata(&metadata);
            }
            if let Some(season) = submit.season {
                score = score.season(season);
            }
            Step::Submit { board: submit.board, score }
        }
    })
}

pub(super) fn score(score: f64, subscore: Option<f64>) -> Score {
    subscore.into_iter().fold(Score::new(score), Score::subscore)
}

impl From<Patched> for proto::Changed {
    fn from(patched: Patched) -> Self {
        let version = patched.version.map(|version| version.0.into()).unwrap_or_default();
        Self { results: each(patched.results), version }
    }
}

pub(super) fn player(records: &Records, snapshot: Snapshot) -> proto::Player {
    let version = snapshot.version().0.into();
    let tables = records.tables().iter().zip(snapshot.tables).map(|(table, rows)| {
        let columns = table.columns.iter().map(|column| column.name.clone()).collect();
        let rows = rows.into_iter().map(|row| proto::Row { values: each(row) }).collect();
        (table.name.clone(), proto::Table { columns, rows })
    });
    proto::Player { id: snapshot.id, version, tables: tables.collect() }
}

impl From<TableSchema> for proto::TableSchema {
    fn from(TableSchema { name, columns, key, owner }: TableSchema) -> Self {
        let columns = columns.into_iter().map(|column| {
            let sort = match column.value_type {
                ValueType::Integer => column_schema::Type::Integer,
                ValueType::Float => column_schema::Type::Real,
                ValueType::Text => column_schema::Type::Text,
                ValueType::Bytes => column_schema::Type::Blob,
            };
            proto::ColumnSchema {
                name: column.name,
                r#type: sort.into(),
                nullable: column.nullable,
            }
        });
        Self { name, columns: columns.collect(), key, owner }
    }
}

impl From<LoginEnd> for login_ended::Reason {
    fn from(end: LoginEnd) -> Self {
        match end {
            LoginEnd::LoggedOut => Self::LoggedOut,
            LoginEnd::SecondLogin => Self::SecondLogin,
            LoginEnd::Idle => Self::Idle,
            LoginEnd::CrowdedOut => Self::CrowdedOut,
            LoginEnd::Evicted => Self::Evicted,
            LoginEnd::Frozen => Self::Frozen,
            LoginEnd::ShutDown => Self::ShutDown,
            LoginEnd::NodeReplaced => Self::NodeReplaced,
        }
    }
}
