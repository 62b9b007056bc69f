use super::super::header::MAX_HEADER_ROW;
use super::super::records::MAX_ROW_BYTES;
use super::*;

const CLEAN: &str = "id,name,score\n1,\"Zoë, Jr\",1200.5\n2,Al,7\n";

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        let text = format!("\u{feff}{CLEAN}");
        text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()
    };
    let texts: [&str; _] = [
        CLEAN,
        CLEAN.trim_end(),
        &format!("\u{feff}{CLEAN}"),
        &CLEAN.replace('\n', "\r\n"),
        &CLEAN.replace('\n', "\r"),
        &CLEAN.replace('\n', ",,\n"),
        &CLEAN.replace('\n', "\n\n , ,\n  \n"),
        &format!("\"Best\" players; by score\nid,7\n\n{CLEAN}"),
        "id;name;score\n1;Zoë, Jr;1.200,5\n2;Al;7\n",
        "id\tname\tscore\n1.0\tZoë, Jr\t1,200.50\n2.0\tAl\t7\n",
        "id|name|score\n1|Zoë, Jr|1\u{a0}200,5\n2|Al|+7\n",
        "sep=:\nid:name:score\n1:Zoë, Jr:1200.5\n2:Al:7\n",
        " ID , Name ,SCORE\n 1 , \"Zoë, Jr\" , 1200.5 \n\"2\",\" Al \",\"7\",\n",
        "score,name,id,,\n1200.5,\"Zoë, Jr\",1,,a note\n7,Al,2\n",
    ];
    let encoded = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for content in texts.map(Vec::from).into_iter().chain(encoded) {
        let rows = good_rows(&content, &columns_with_name());
        let rows: Vec<_> = (rows.iter().map(|r| (r.id, r.score, r.name.as_deref()))).collect();
        let expected = [(1, 1200.5, Some("Zoë, Jr")), (2, 7.0, Some("Al"))];
        assert_eq!(rows, expected, "{}", content.escape_ascii());
    }
}

#[test]
fn rows_carry_the_line_on_which_they_start() {
    let content = "Title\n\nid,name,score\n\n1,\"a\n\nb\",5\n2,c,x\n\n\n3,\"d\" e,5\n4,f,5";
    for line_end in ["\n", "\r\n", "\r"] {
        let rows = read(content.replace('\n', line_end), &columns(), None).unwrap();
        let lines: Vec<_> =
            (rows.into_iter()).map(|row| row.map(|row| row.line).map_err(|bad| bad.line)).collect();
        assert_eq!(lines, [Ok(5), Err(8), Err(11), Ok(12)], "{line_end:?}");
    }
}

#[test]
fn an_unquoted_delimiter_makes_a_bad_row() {
    for content in ["id,score\n1,8,79\n", "id,score,\n1,8,79,\n"] {
        let bad = read(content, &columns(), None).unwrap().remove(0);
        assert!(bad.unwrap_err().reason.contains("',' in quotes"));
    }
}

#[test]
fn an_unclosed_quote_stops_the_walk() {
    let many_rows = "3,c,7\n".repeat(MAX_ROW_BYTES / 5);
    for rest in ["", "3,c,7\n", "3,\"c\",7\n4,d,8\n", &many_rows] {
        let content = format!("id,name,score\n1,a,5\n2,\"b,6\n{rest}");
        assert_refused(content, &columns(), &["line 3", "not closed"]);
    }
}

#[test]
fn the_limits_are_exact() {
    let titled = |count| format!("{}id,score\n1,2\n", "title\n".repeat(count));
    assert_eq!(good_rows(titled(MAX_HEADER_ROW - 1), &columns()).len(), 1);
    assert_refused(titled(MAX_HEADER_ROW), &columns(), &["first 100 rows"]);

    let long = |bytes: usize| format!("id,score,note\n1,2,{}\n", "x".repeat(bytes - 4));
    assert_eq!(good_rows(long(MAX_ROW_BYTES), &columns()).len(), 1);
    assert_refused(long(MAX_ROW_BYTES + 1), &columns(), &["line 2", "limit"]);
}

#[test]
fn columns_are_named_when_missing_or_doubled() {
    let phrases = [r#"column "score""#, r#"line 2 has the columns "id", "pts""#];
    assert_refused("Scores\nid;pts\n1;2\n", &columns(), &phrases);
    assert_refused("id,score,score\n", &columns(), &["more than one"]);
    assert_eq!(good_rows("ID,id,score\n1,2,3\n", &columns())[0].id, 2);
}

#[test]
fn what_is_not_utf8_text_is_refused_only_where_it_is_used() {
    let latin1 = b"\xef\xbb\xbfid,name,score\n1,Zo\xeb,5\n";
    assert_eq!(good_rows(latin1, &columns()).len(), 1);
    assert_refused(latin1, &columns_with_name(), &["line 2", "CSV UTF-8"]);
    assert_refused(b"PK\x03\x04\x14\0\nid,score\n", &columns(), &[".xlsx"]);
    assert_refused("\n\n", &columns(), &["empty"]);
}

#[test]
fn messages_are_short_and_harmless_to_a_terminal() {
    let content = format!("id,score\n1,\x1b[2J{}\n", "x".repeat(1000));
    let bad = read(content, &columns(), None).unwrap().remove(0);
    let message = bad.unwrap_err().to_string();
    assert!(message.len() < 100 && !message.contains('\x1b'));
}

#[test]
fn walks_repeat_until_the_file_changes() {
    let file = file_of(CLEAN);
    let table = ScoreTable::open(&file, &columns(), None).unwrap();
    for _ in 0..2 {
        let mut rows = table.rows().unwrap();
        assert_eq!(rows.by_ref().count(), 2);
        assert_eq!(rows.position_bytes(), table.size_bytes());
    }
    let mut rows = table.rows().unwrap();
    std::fs::write(&file, "id,name,score\n").unwrap();
    assert!(matches!(rows.nth(2), Some(Err(TableError::Changed))));
    assert!(rows.next().is_none());
    assert!(matches!(table.rows(), Err(TableError::Changed)));
}
