use std::io;

use super::super::{ExportColumns, ExportRow, ScoreWriter, text_guard};
use super::*;

fn export(columns: ExportColumns, rows: &[ExportRow<'_>]) -> String {
    let mut output = Vec::new();
    let mut writer = ScoreWriter::new(&mut output, columns).unwrap();
    rows.iter().for_each(|row| writer.write(row).unwrap());
    writer.finish().unwrap();
    String::from_utf8(output).unwrap()
}

#[test]
fn an_export_has_a_byte_order_mark_bare_numbers_and_quoted_text() {
    let row = ExportRow {
        rank: 1,
        id: 7,
        score: -2.5,
        nickname: "=1+1",
        grade: "Gold",
        ..ExportRow::default()
    };
    assert_eq!(
        export(ExportColumns::default(), &[row]),
        "\u{feff}rank,id,score,nickname,grade\n1,7,-2.5,\"'=1+1\",\"Gold\"\n"
    );
}

#[test]
fn only_text_that_a_spreadsheet_would_change_is_guarded() {
    let active = "=A1|+a|-a|@a|\ta|\ra| =A1|007|1e5|1/2|5%|$5|(5)|3 PM|MARCH1|Sept 2|true|#N/A";
    for text in active.split('|') {
        assert_eq!(text_guard::add(text), format!("'{text}"));
    }
    for text in ["Al", "player7", "2pac", "May", "a=b", "李雷", r#"{"a":1}"#] {
        assert_eq!(text_guard::add(text), text);
    }
}

#[test]
fn apostrophes_in_files_from_elsewhere_are_kept() {
    for name in ["'Tis", "'007", "'=x", "''"] {
        let rows = good_rows(format!("id,score,name\n1,2,{name}\n"), &columns_with_name());
        assert_eq!(rows[0].name.as_deref(), Some(name));
    }
}

#[test]
fn a_full_output_keeps_its_error_kind() {
    let mut output = [0; 100];
    let mut writer = ScoreWriter::new(&mut output[..], ExportColumns::default()).unwrap();
    let error = (0..10_000).find_map(|_| writer.write(&ExportRow::default()).err());
    assert_eq!(error.unwrap().kind(), io::ErrorKind::WriteZero);
}

fn hostile_text(random: &mut fastrand::Rng) -> String {
    let pieces = "'_'_ _ _\"_,_;_|_\t_\r_\n_\0_=_-_007_1.5_May_a_é_\u{a0}_\u{feff}_🎲_sep=";
    let pieces: Vec<_> = pieces.split('_').collect();
    (0..random.usize(0..5)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

fn any_score(random: &mut fastrand::Rng) -> f64 {
    let two_to_53 = (1u64 << 53) as f64;
    let edges = [1.234, 1e300, -0.0, 5e-324, two_to_53, two_to_53 + 2.0];
    match (random.u8(..3), f64::from_bits(random.u64(..))) {
        (0, score) if score.is_finite() => score,
        (1, _) => f64::from(random.i32(-999_999..999_999)) / 1000.0,
        _ => edges[random.usize(..edges.len())],
    }
}

#[test]
fn an_export_reads_back_exactly() {
    for seed in 0..2000 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let present = ExportColumns {
            subscore: random.bool(),
            division: random.bool(),
            metadata: random.bool(),
        };
        let texts: Vec<[String; 4]> = (0..random.usize(0..5))
            .map(|_| std::array::from_fn(|_| hostile_text(random)))
            .collect();
        let written: Vec<_> = (texts.iter().zip(1..))
            .map(|([division, nickname, grade, metadata], rank)| ExportRow {
                rank,
                id: random.i64(..),
                score: any_score(random),
                subscore: (present.subscore && random.bool()).then(|| any_score(random)),
                division: if present.division { division } else { "" },
                nickname,
                grade,
                metadata: if present.metadata { metadata } else { "" },
            })
            .collect();
        let columns = Columns {
            name: Some("nickname".into()),
            subscore: present.subscore.then(|| "subscore".into()),
            division: present.division.then(|| "division".into()),
            metadata: present.metadata.then(|| "metadata".into()),
            ..columns()
        };

        let rows = read(export(present, &written), &columns, None)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(rows.len(), written.len(), "seed {seed}");
        for (row, written) in rows.into_iter().zip(written) {
            let row = row.unwrap_or_else(|bad| panic!("seed {seed}: {bad}"));
            let read_back = ExportRow {
                id: row.id,
                score: row.score,
                subscore: row.subscore,
                division: row.division.as_deref().unwrap_or_default(),
                nickname: row.name.as_deref().unwrap_or_default(),
                metadata: row.metadata.as_deref().unwrap_or_default(),
                ..written
            };
            // Unlike `==`, the debug text tells -0.0 from 0.0.
            let (read_back, written) = (format!("{read_back:?}"), format!("{written:?}"));
            assert_eq!(read_back, written, "seed {seed}");
        }
    }
}
