mod export;
mod layout;
mod numbers;

use tempfile::NamedTempFile;

use super::{BadRow, Columns, DecimalMark, ScoreRow, ScoreTable, TableError};

fn columns() -> Columns {
    Columns { id: "id".into(), score: "score".into(), ..Columns::default() }
}

fn columns_with_name() -> Columns {
    Columns { name: Some("name".into()), ..columns() }
}

fn file_of(content: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    file
}

fn read(
    content: impl AsRef<[u8]>,
    columns: &Columns,
    mark: Option<DecimalMark>,
) -> Result<Vec<Result<ScoreRow, BadRow>>, TableError> {
    let file = file_of(content);
    ScoreTable::open(&file, columns, mark)?.rows()?.collect()
}

fn good_rows(content: impl AsRef<[u8]>, columns: &Columns) -> Vec<ScoreRow> {
    let rows = read(content, columns, None).unwrap();
    rows.into_iter().map(Result::unwrap).collect()
}

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, columns: &Columns, phrases: &[&str]) {
    let message = read(content, columns, None).unwrap_err().to_string();
    for phrase in phrases {
        assert!(message.contains(phrase), "no {phrase:?} in: {message}");
    }
}
