//! JSON as SQL stores it, and as it is parsed again.

use sea_orm::prelude::Json;

use super::{Stored, require};
use crate::data::SqlType;

/// Refuses nesting that the server or the parser would, and cuts to 15 digits any float that one
/// of them would misread. `text` is as `serde_json` writes it.
pub(super) fn stored(sql_type: &SqlType, text: &str) -> Stored<Option<String>> {
    let (max_depth, parsed) = match sql_type {
        SqlType::Json { parsed: true } => (99, true),
        SqlType::Json { parsed: false } => (31, false),
        _ => (127, false),
    };
    let (mut altered, mut copied) = (String::new(), 0);
    let (mut depth, mut in_string, mut bytes) = (0, false, text.bytes().enumerate().peekable());
    while let Some((start, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            _ if in_string => {}
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b'0'..=b'9' => {
                let mut end = start + 1;
                while bytes.next_if(|(_, byte)| !b",]}".contains(byte)).is_some() {
                    end += 1;
                }
                if let Some(shorter) = shorten(&text[start..end], parsed)? {
                    altered.extend([&text[copied..start], &shorter]);
                    copied = end;
                }
            }
            _ => {}
        }
        require(depth <= max_depth, || format!("holds JSON nested up to {max_depth} deep"))?;
    }
    Ok((copied > 0).then(|| altered + &text[copied..]))
}

/// `number` has no sign.
fn shorten(number: &str, parsed: bool) -> Stored<Option<String>> {
    let Some(float) = number.parse::<f64>().ok().filter(|_| number.contains(['.', 'e'])) else {
        return Ok(None);
    };
    let survives = |number: &str| {
        let exact = number.parse::<f64>().ok();
        number.parse::<Json>().is_ok_and(|json| json.as_f64() == exact)
            && (!parsed || as_mysql_reads(number) == exact)
    };
    if survives(number) {
        return Ok(None);
    }
    let shorter = format!("{float:.14e}").parse::<f64>().map(|float| Json::from(float).to_string());
    let shorter = shorter.ok().filter(|shorter| survives(shorter));
    shorter
        .map(Some)
        .ok_or_else(|| format!("would alter the number {number}; store it as a string"))
}

/// MySQL scales the digits by a power of ten, which is exact only while both are exact floats.
fn as_mysql_reads(number: &str) -> Option<f64> {
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits: u64 = [whole, fraction].concat().parse().ok().filter(|digits| *digits < 1 << 53)?;
    let exponent = exponent.parse::<i32>().ok()? - fraction.len() as i32;
    let power: f64 = format!("1e{}", exponent.abs()).parse().ok()?;
    Some(if exponent < 0 { digits as f64 / power } else { digits as f64 * power })
}
