//! The pages of the manual. `src/manual.rs` compiles their Rust.

use std::{fs, path::Path};

use gamenode::Config;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// Each page's path from the project's root, and its text.
fn pages() -> Vec<(String, String)> {
    let mut pages = Vec::new();
    for folder in ["", "docs/"] {
        for file in fs::read_dir(Path::new(PROJECT).join(folder)).unwrap().map(Result::unwrap) {
            let path = format!("{folder}{}", file.file_name().display());
            if path.ends_with(".md") {
                pages.push((path, fs::read_to_string(file.path()).unwrap()));
            }
        }
    }
    assert!(pages.len() > 10);
    pages
}

/// What lies outside the code blocks.
fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// The anchor that GitHub gives to a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

#[test]
fn every_toml_block_is_valid_settings() {
    let mut checked = 0;
    for (path, page) in pages() {
        for block in page.split("```").filter_map(|block| block.strip_prefix("toml\n")) {
            block.parse::<Config>().unwrap_or_else(|error| panic!("{path}: {error}\n{block}"));
            checked += 1;
        }
    }
    assert!(checked > 0);
}

#[test]
fn every_page_is_in_the_readme_and_has_its_rust_compiled() {
    let (readme, compiled) = (include_str!("../../README.md"), include_str!("../../src/manual.rs"));
    for (path, page) in pages() {
        let is_listed = readme.contains(&format!("]({path}) |"));
        assert!(is_listed || !path.starts_with("docs/"), "the README's table lacks {path}");
        let is_compiled = compiled.contains(&format!("{path:?}"));
        assert!(is_compiled || !page.contains("```rust"), "src/manual.rs lacks {path}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    for (path, page) in pages() {
        let (here, text) = (Path::new(PROJECT).join(&path), prose(&page));
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { here.clone() } else { here.with_file_name(file) };
            assert!(target.exists(), "{path} links to {link}");
            if !wanted.is_empty() {
                let target = prose(&fs::read_to_string(target).unwrap());
                let mut headings = target.lines().filter(|line| line.starts_with('#'));
                assert!(
                    headings.any(|heading| anchor(heading) == wanted),
                    "{path} links to {link}"
                );
            }
        }
    }
}
