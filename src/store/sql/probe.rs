//! Asks of several tables at once whether they have any row of a sort.

use itertools::Itertools;

use super::Query;
use crate::{
    data::{Kind, Value, read_cell},
    error::Result,
};

/// Well within the columns that a result may have.
const PROBES_PER_STATEMENT: usize = 256;

/// What follows `FROM`, with its parameters. The start of an index must answer it.
pub(crate) struct Probe(pub(crate) &'static str, pub(crate) Vec<Value>);

impl Probe {
    /// Whether each finds a row.
    pub(crate) async fn run(db: &impl Query, probes: &[Self]) -> Result<Vec<bool>> {
        let mut found = Vec::with_capacity(probes.len());
        for probes in probes.chunks(PROBES_PER_STATEMENT) {
            let tests =
                probes.iter().map(|probe| format!("EXISTS (SELECT 1 FROM {})", probe.0)).join(",");
            let values = probes.iter().flat_map(|probe| probe.1.clone()).collect_vec();
            for row in db.query(format!("SELECT {tests}"), values).await? {
                for column in 0..probes.len() {
                    found.push(read_cell(&row, column, Kind::Int)? != Value::Int(0));
                }
            }
        }
        Ok(found)
    }
}
