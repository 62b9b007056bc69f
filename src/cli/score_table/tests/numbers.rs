use super::*;

fn table_of(delimiter: char, scores: &[&str]) -> String {
    let rows = scores.iter().map(|s| format!("1{delimiter}\"{s}\"\n"));
    format!("id{delimiter}score\n{}", rows.collect::<String>())
}

#[test]
fn any_value_in_the_column_settles_the_decimal_mark() {
    let cases: [(char, &[&str], &[f64]); _] = [
        (';', &["1,234", "8,5"], &[1.234, 8.5]),
        (';', &["1,234", "8.5"], &[1234.0, 8.5]),
        (';', &["1.234", "0.125"], &[1.234, 0.125]),
        (';', &["1,234", "1 234,567"], &[1.234, 1234.567]),
        (',', &["1.234", "1.234.567"], &[1234.0, 1_234_567.0]),
        (',', &["1,234", "12,34,567"], &[1234.0, 1_234_567.0]),
        (',', &["1.234", "7"], &[1.234, 7.0]),
        (',', &["−1'234", ".5", "1.5E+3"], &[-1234.0, 0.5, 1500.0]),
    ];
    for (delimiter, texts, expected) in cases {
        let rows = good_rows(table_of(delimiter, texts), &columns());
        let scores: Vec<_> = rows.iter().map(|row| row.score).collect();
        assert_eq!(scores, expected, "{texts:?}");
    }
}

#[test]
fn an_unsettled_decimal_mark_needs_the_option() {
    for (delimiter, text) in [(',', "1,234"), (';', "1,234"), ('\t', "1.234")] {
        let content = table_of(delimiter, &["7", text]);
        assert_refused(content, &columns(), &["line 3", text, "--decimal-mark"]);
    }
    let mixed = table_of(';', &["8,5", "8.5"]);
    assert_refused(mixed, &columns(), &["line 3", "line 2", "--decimal-mark"]);
    assert_refused("id;score\n123.000;1\n", &columns(), &["--decimal-mark"]);

    for (mark, expected) in [("point", 1234.0), ("comma", 1.234)] {
        let mark = Some(mark.parse().unwrap());
        let rows = read(table_of(';', &["1,234"]), &columns(), mark).unwrap();
        assert_eq!(rows[0].as_ref().unwrap().score, expected);
    }
}

#[test]
fn ids_keep_every_digit() {
    let content = "id;score\n9223372036854775807,0;1\n-9223372036854775808;1\n104.925;1\n";
    let rows = good_rows(content, &columns());
    let ids: Vec<_> = rows.iter().map(|row| row.id).collect();
    assert_eq!(ids, [i64::MAX, i64::MIN, 104_925]);
}

#[test]
fn what_would_be_rounded_or_guessed_is_a_bad_row() {
    for (row, reason) in [
        ("1.23E+17;1", "lost digits"),
        ("1,23E+17;1", "lost digits"),
        ("1.5;1", "not a whole number"),
        ("9223372036854775808;1", "64 bits"),
        (";1", "id is missing"),
        ("1", "score is missing"),
        ("1;NaN", "not a number"),
        ("1;-inf", "not a number"),
        ("1;-", "not a number"),
        ("1;1 2", "not a number"),
        ("1;01.02.2024", "not a number"),
        ("1;1e999", "range"),
        ("1;1e-999", "range"),
        ("1;9007199254740993", "2^53"),
        ("1;-9007199254740993.0", "2^53"),
    ] {
        let mut rows = read(format!("id;score\n{row}\n"), &columns(), None).unwrap();
        let bad = rows.remove(0).unwrap_err();
        assert!(bad.reason.contains(reason), "{row}: {bad}");
    }
}
