//! One player's part of the parked changes, for exporting and erasing him.

use super::{describe::describe_op, edits::Edits, parked};
use crate::{
    data::{Frame, PlayerId, RowOp, Value},
    error::Result,
    store::{Query, Txn},
};

/// A line for each of his rows in a parked change.
pub(crate) async fn parked_rows_of(
    db: &impl Query,
    root: &str,
    id: PlayerId,
) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for (_, frame) in parked::changes(db).await? {
        lines.append(&mut separate(&frame, root, id)?.0);
    }
    Ok(lines)
}

/// Takes his rows out of the parked changes, and counts them. The others keep their part of a trade.
pub(crate) async fn unpark_player(txn: &Txn, root: &str, id: PlayerId) -> Result<u64> {
    let mut rows = 0;
    for (number, frame) in parked::changes(txn).await? {
        let (his, rest) = separate(&frame, root, id)?;
        rows += his.len() as u64;
        match rest {
            _ if his.is_empty() => {}
            None => parked::delete(txn, &[number]).await?,
            Some(rest) => {
                let values = [Value::Bytes(rest.bytes[..].into()), number.into()];
                txn.execute("UPDATE gamenode_parked SET frame = ? WHERE number = ?", values)
                    .await?;
            }
        }
    }
    Ok(rows)
}

/// Splits a frame of one change into lines for his rows, and a frame of any others.
fn separate(single: &Frame, root: &str, id: PlayerId) -> Result<(Vec<String>, Option<Frame>)> {
    let (mut tables, mut his, mut others) = (Edits::default(), Vec::new(), Vec::<RowOp>::new());
    let contents = tables.open(single)?;
    contents.for_each_change(|change| {
        for op in change {
            match tables.layout(op.table).filter(|layout| layout.root == root && op.owner == id) {
                Some(layout) => his.push(describe_op(layout, op)),
                None => others.push(op.clone()),
            }
        }
        Ok(())
    })?;
    Ok((his, (!others.is_empty()).then(|| contents.single(&others))))
}
