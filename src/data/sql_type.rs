//! The type of a column, read from its declaration, and the fields that can hold it.

use super::Kind;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum SqlType {
    Integer {
        bits: u32,
        unsigned: bool,
    },
    Bit {
        bits: u32,
    },
    Year,
    /// With `digits`, as in `float(7,2)`, the server rounds.
    Float {
        single: bool,
        digits: Option<Digits>,
        unsigned: bool,
    },
    Decimal {
        digits: Digits,
        unsigned: bool,
    },
    /// `padded` is `CHAR`, which drops trailing spaces.
    Text {
        padded: bool,
    },
    /// `padded` is `BINARY`, which fills up with zeros.
    Bytes {
        padded: bool,
    },
    Enum(Vec<String>),
    Set(Vec<String>),
    /// `parsed` is MySQL's, which stores numbers in binary. MariaDB keeps the text.
    Json {
        parsed: bool,
    },
    /// MariaDB's own type.
    Uuid,
    Date,
    Time {
        fraction_digits: u32,
    },
    DateTime {
        fraction_digits: u32,
    },
    Timestamp {
        fraction_digits: u32,
    },
    /// SQLite takes any value in any column, but converts some.
    Sqlite(Affinity),
    /// Such as geometry.
    Unsupported,
}

/// The two numbers of `decimal(10,2)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Digits {
    pub(crate) total: u32,
    pub(crate) fraction: u32,
}

/// What SQLite converts the values of a column to, if it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Affinity {
    Integer,
    Real,
    Numeric,
    Text,
    None,
}

/// The most digits that a `Decimal` always holds.
const DECIMAL_DIGITS: u32 = 28;

/// Splits `decimal(10,2) unsigned` into `decimal` and `[10, 2]`.
pub(super) fn name_and_sizes(declared: &str) -> (String, Vec<u32>) {
    let mut words = declared.split(['(', ')', ',', ' ']).filter(|word| !word.is_empty());
    let name = words.next().unwrap_or_default().to_lowercase();
    (name, words.map_while(|size| size.parse().ok()).collect())
}

impl SqlType {
    /// Reads a type as `information_schema` spells it.
    pub(crate) fn of_mysql(declared: &str) -> Self {
        let (name, sizes) = name_and_sizes(declared);
        let unsigned = declared.contains(" unsigned");
        let size = sizes.first().copied().unwrap_or(0);
        let digits = sizes.get(1).map(|&fraction| Digits { total: size, fraction });
        match (name.as_str(), digits) {
            ("tinyint", _) => Self::Integer { bits: 8, unsigned },
            ("smallint", _) => Self::Integer { bits: 16, unsigned },
            ("mediumint", _) => Self::Integer { bits: 24, unsigned },
            ("int", _) => Self::Integer { bits: 32, unsigned },
            ("bigint", _) => Self::Integer { bits: 64, unsigned },
            ("bit", _) => Self::Bit { bits: size },
            ("year", _) => Self::Year,
            ("float" | "double", _) => Self::Float { single: name == "float", digits, unsigned },
            ("decimal", Some(digits)) => Self::Decimal { digits, unsigned },
            ("char" | "varchar" | "tinytext" | "text" | "mediumtext" | "longtext", _) => {
                Self::Text { padded: name == "char" }
            }
            ("binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob", _) => {
                Self::Bytes { padded: name == "binary" }
            }
            ("enum", _) => Self::Enum(quoted_texts(declared)),
            ("set", _) => Self::Set(quoted_texts(declared)),
            ("json", _) => Self::Json { parsed: true },
            ("uuid", _) => Self::Uuid,
            ("date", _) => Self::Date,
            ("time", _) => Self::Time { fraction_digits: size },
            ("datetime", _) => Self::DateTime { fraction_digits: size },
            ("timestamp", _) => Self::Timestamp { fraction_digits: size },
            _ => Self::Unsupported,
        }
    }

    /// Applies SQLite's rules of affinity, in their order.
    pub(crate) fn of_sqlite(declared: &str) -> Self {
        let declared = declared.to_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
        Self::Sqlite(if has(&["int"]) {
            Affinity::Integer
        } else if has(&["char", "clob", "text"]) {
            Affinity::Text
        } else if has(&["blob"]) || declared.is_empty() {
            Affinity::None
        } else if has(&["real", "floa", "doub"]) {
            Affinity::Real
        } else {
            Affinity::Numeric
        })
    }

    /// Whether each of its values has one spelling, by which a row can be found again.
    pub(crate) fn can_be_key(&self) -> bool {
        match self {
            Self::Decimal { digits, .. } => digits.fraction == 0,
            Self::Float { .. } | Self::Json { .. } | Self::Unsupported => false,
            other => *other != Self::Sqlite(Affinity::Real),
        }
    }

    /// The kinds of field that can hold the column, the most natural first.
    pub(crate) fn kinds(&self) -> &'static [Kind] {
        use Kind::*;
        match self {
            Self::Integer { unsigned: false, .. } => &[Int, Unsigned, Bool],
            Self::Integer { .. } | Self::Bit { .. } => &[Unsigned, Int, Bool],
            Self::Year => &[Unsigned, Int],
            Self::Float { single: true, .. } => &[Float, Double],
            Self::Float { .. } => &[Double],
            Self::Decimal { digits, .. } if digits.total > DECIMAL_DIGITS => &[Text, Decimal],
            Self::Decimal { .. } => &[Decimal, Text],
            Self::Text { .. } => &[Text, Json],
            Self::Bytes { .. } => &[Bytes, Uuid],
            Self::Enum(_) | Self::Set(_) | Self::Uuid => &[Text],
            Self::Json { .. } => &[Json],
            Self::Date => &[Date, Text],
            Self::Time { .. } => &[Time, Text],
            Self::DateTime { .. } => &[DateTime, Timestamp, Text],
            Self::Timestamp { .. } => &[Timestamp, DateTime, Text],
            Self::Sqlite(Affinity::Integer) => &[Int, Unsigned, Bool, Decimal],
            Self::Sqlite(Affinity::Real) => &[Double, Float, Decimal],
            Self::Sqlite(Affinity::Text) => &[Text, Json, Date, Time, DateTime, Timestamp, Decimal],
            Self::Sqlite(Affinity::Numeric | Affinity::None) => &[
                Bytes, Uuid, Int, Unsigned, Bool, Double, Float, Decimal, Text, Json, Date, Time,
                DateTime, Timestamp,
            ],
            Self::Unsupported => &[],
        }
    }
}

/// The texts in `enum('it''s','a\\b')`.
pub(crate) fn quoted_texts(list: &str) -> Vec<String> {
    let (mut texts, mut letters) = (Vec::new(), list.chars().peekable());
    while letters.any(|letter| letter == '\'') {
        let mut text = String::new();
        while let Some(letter) = letters.next() {
            match letter {
                '\'' if letters.next_if_eq(&'\'').is_none() => break,
                '\\' => text.extend(letters.next().map(|escaped| match escaped {
                    '0' => '\0',
                    'n' => '\n',
                    'r' => '\r',
                    other => other,
                })),
                other => text.push(other),
            }
        }
        texts.push(text);
    }
    texts
}
