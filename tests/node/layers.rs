//! Imports run one way: down the map of the source in `src/lib.rs`.

use std::{fs, path::Path};

/// The modules of the map, from the top.
fn layers() -> Vec<&'static str> {
    let rows = include_str!("../../src/lib.rs").lines().filter_map(|row| row.strip_prefix("//! |"));
    let names = rows.filter_map(|row| row.split('|').next());
    names.flat_map(|names| names.split('`').skip(1).step_by(2)).collect()
}

/// The code of a file or a folder, without comments and unit tests.
fn code(path: &Path) -> String {
    if path.file_stem().is_some_and(|name| name == "tests" || name == "fuzz") {
        return String::new();
    }
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap_or_default();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    lines.filter(|line| !line.trim_start().starts_with("//")).collect()
}

/// The first word of each path that begins with `crate::`.
fn imports(code: &str) -> Vec<&str> {
    let mut starts = Vec::new();
    for path in code.split("crate::").skip(1) {
        starts.push(path);
        let mut depth = 0;
        for (place, letter) in path.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (..=0, _) => break,
                (1, '{' | ',') => starts.push(path[place + 1..].trim_start()),
                _ => {}
            }
        }
    }
    let ends_word = |letter: char| !letter.is_alphanumeric() && letter != '_';
    starts.into_iter().filter_map(|path| path.split(ends_word).next()).collect()
}

#[test]
fn each_module_is_on_the_map_and_imports_only_from_those_after_it() {
    assert_eq!(imports("use crate::{a::{b, c}, d}; f(crate::e::g, h)"), ["", "a", "d", "e"]);
    let layers = layers();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if name.starts_with('.') || ["lib", "cli", "fixtures", "manual"].contains(&name) {
            continue;
        }
        let place = layers.iter().position(|layer| *layer == name);
        let above = &layers[..place.unwrap_or_else(|| panic!("the map lacks `{name}`"))];
        for import in imports(&code(&path)) {
            assert!(!above.contains(&import), "`{name}` imports `{import}`, which is above it");
        }
    }
}
