//! Sorts the database's errors into those that will pass and those that will not.

use sea_orm::{
    DbErr, RuntimeErr,
    sqlx::{self, error::DatabaseError, mysql::MySqlDatabaseError},
};

use crate::error::{Error, ErrorKind};

impl From<DbErr> for Error {
    fn from(error: DbErr) -> Self {
        match &error {
            DbErr::Conn(RuntimeErr::SqlxError(cause))
            | DbErr::Exec(RuntimeErr::SqlxError(cause))
            | DbErr::Query(RuntimeErr::SqlxError(cause)) => classify(cause),
            DbErr::Conn(_) | DbErr::ConnectionAcquire(_) => unavailable(&error),
            _ => Self::invalid(error),
        }
    }
}

pub(super) fn classify(error: &sqlx::Error) -> Error {
    match error {
        sqlx::Error::Database(cause) if cause.is_unique_violation() => {
            Error::new(ErrorKind::Conflict, format_args!("already taken: {}", cause.message()))
        }
        sqlx::Error::Database(cause) if is_rejection(&**cause) => {
            Error::invalid(format_args!("the database refused it: {}", cause.message()))
        }
        sqlx::Error::ColumnDecode { .. } | sqlx::Error::Encode(_) => Error::invalid(error),
        _ => unavailable(error),
    }
}

fn unavailable(cause: &dyn std::error::Error) -> Error {
    metrics::counter!("gamenode_sql_errors_total").increment(1);
    Error::unavailable(format_args!("the database is unavailable: {cause}"))
}

/// Whether the statement itself is at fault, so that sending it again is useless.
fn is_rejection(error: &dyn DatabaseError) -> bool {
    let code = error.code().unwrap_or_default();
    if let Some(mysql) = error.try_downcast_ref::<MySqlDatabaseError>() {
        // Truncation, bad data, a constraint, bad syntax or names, a trigger's SIGNAL; then a
        // missing default, a bad string, any other SIGNAL and a CHECK, which have no such class.
        let classes = ["01", "22", "23", "42", "45"];
        // A missing privilege or a used-up quota is no fault of the statement.
        let denied = [1044, 1142, 1143, 1203, 1226, 1227].contains(&mysql.number());
        return classes.iter().any(|class| code.starts_with(class)) && !denied
            || [1364, 1366, 1644, 3819].contains(&mysql.number());
    }
    // SQLITE_ERROR, SQLITE_TOOBIG, SQLITE_CONSTRAINT and SQLITE_MISMATCH, in any extended form.
    code.parse::<u32>().is_ok_and(|code| [1, 18, 19, 20].contains(&(code & 0xff)))
}
