//! Rust names for tables and columns, whatever SQL calls them.

use std::collections::BTreeSet;

use heck::{ToSnakeCase, ToUpperCamelCase};

use crate::error::{Error, Result};

/// Names in snake case that stay apart in camel case too, in which SeaORM also spells them.
pub(super) struct Names {
    /// Is added to a name that Rust would not take.
    noun: &'static str,
    /// Whether a keyword may stay, as `r#type`.
    allows_raw: bool,
    /// What SeaORM's own code names in the same place.
    reserved: &'static [&'static str],
    taken: BTreeSet<String>,
}

impl Names {
    pub(super) fn tables() -> Self {
        Self::new("table", false, &["SeaOrmActiveEnums", "SelfRef"])
    }

    pub(super) fn columns() -> Self {
        Self::new("column", true, &["Column", "Err"])
    }

    pub(super) fn enums() -> Self {
        Self::new(
            "enum",
            false,
            &[
                "DateTime",
                "DateTimeUtc",
                "ChronoUtc",
                "ColumnType",
                "ActiveModel",
                "ActiveEnum",
                "PrimaryKey",
            ],
        )
    }

    fn new(noun: &'static str, allows_raw: bool, reserved: &'static [&'static str]) -> Self {
        Self { noun, allows_raw, reserved, taken: BTreeSet::new() }
    }

    pub(super) fn add(&mut self, sql_name: &str) -> String {
        let (snake, noun) = (sql_name.to_snake_case(), self.noun);
        let prefix = if self.allows_raw { "r#" } else { "" };
        let is_usable = |name: &String| {
            // A module in a file of its own must have an ASCII name.
            (self.allows_raw || name.is_ascii())
                && *name == name.to_snake_case()
                && is_identifier(&format!("{prefix}{name}"))
                && is_identifier(&name.to_upper_camel_case())
                // SeaORM does not escape this keyword.
                && name != "gen"
                && !self.reserved.contains(&name.to_upper_camel_case().as_str())
        };
        let candidates = [snake.clone(), format!("{snake}_{noun}"), format!("{noun}_{snake}")];
        let base = candidates.into_iter().find(is_usable).unwrap_or_else(|| format!("some_{noun}"));
        let (mut name, mut number) = (base.clone(), 1);
        while !self.taken.insert(name.to_upper_camel_case()) {
            number += 1;
            name = format!("{base}_{number}");
        }
        name
    }
}

pub(super) fn of_struct(chosen: Option<&str>, root_module: &str) -> Result<String> {
    match chosen {
        None => Ok(root_module.to_upper_camel_case() + "Data"),
        Some(name) if is_identifier(name) => Ok(name.into()),
        Some(name) => Err(Error::invalid(format_args!("{name:?} cannot name a Rust struct"))),
    }
}

/// Whether SeaORM can make a variant of each member of an enum.
pub(super) fn are_variants(members: &[String]) -> bool {
    let mut taken = BTreeSet::new();
    members.iter().all(|member| {
        let variant = member.to_upper_camel_case();
        member.starts_with(|letter: char| letter.is_ascii_alphabetic())
            && member.chars().all(|letter| letter.is_ascii_alphanumeric() || "_- ".contains(letter))
            // These would hide the associated types that the derived code names.
            && !["Self", "Error", "Value", "ValueVec", "Iterator"].contains(&variant.as_str())
            && taken.insert(variant)
    })
}

fn is_identifier(name: &str) -> bool {
    syn::parse_str::<syn::Ident>(name).is_ok_and(|parsed| parsed == name)
}
