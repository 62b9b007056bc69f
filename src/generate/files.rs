//! Writes the module without losing anything that the game has put there.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use crate::error::{Error, Result};

const BANNER: &str =
    "// Written by `gamenode generate`. Put your own code in other files. Checksum: ";

/// A path within the module, and its text.
pub(super) type File = (String, String);

pub(super) struct Output {
    /// Written every time.
    pub(super) generated: Vec<File>,
    /// Written only if they are missing.
    pub(super) starters: Vec<File>,
}

impl Output {
    /// Writes nothing if that would lose an edit, unless told to `overwrite`.
    pub(super) fn write(self, out: &Path, overwrite: bool) -> Result<Vec<PathBuf>> {
        let folder = out.join("entities");
        fs::create_dir_all(&folder).map_err(failed(&folder))?;
        let generated = self.generated.into_iter().map(|(name, text)| (out.join(name), text));
        let generated = generated.map(|(path, text)| (path, with_banner(&text))).collect_vec();

        let mut stale = Vec::new();
        for entry in fs::read_dir(&folder).map_err(failed(&folder))? {
            let path = entry.map_err(failed(&folder))?.path();
            let is_ours = path.extension().is_some_and(|extension| extension == "rs")
                && fs::read(&path).is_ok_and(|text| text.starts_with(BANNER.as_bytes()));
            if is_ours && generated.iter().all(|file| file.0 != path) {
                stale.push(path);
            }
        }
        let replaced = generated.iter().map(|file| &file.0).chain(&stale);
        let edited = replaced.filter(|path| is_edited(path)).map(|path| path.display()).join(", ");
        if !overwrite && !edited.is_empty() {
            return Err(Error::invalid(format_args!(
                "nothing was written, because it would lose your code in {edited}; move that to \
                 mod.rs or a file of your own, and pass --overwrite"
            )));
        }

        let starters = self.starters.into_iter().map(|(name, text)| (out.join(name), text));
        let mut written = Vec::new();
        for (path, text) in generated.into_iter().chain(starters.filter(|file| !file.0.exists())) {
            fs::write(&path, text).map_err(failed(&path))?;
            written.push(path);
        }
        stale.iter().try_for_each(|path| fs::remove_file(path).map_err(failed(path)))?;
        Ok(written)
    }
}

fn with_banner(text: &str) -> String {
    format!("{BANNER}{}\n\n{text}", checksum(text))
}

fn is_edited(path: &Path) -> bool {
    let Ok(text) = fs::read_to_string(path) else { return path.exists() };
    let parts = text.strip_prefix(BANNER).and_then(|rest| rest.split_once('\n'));
    parts.is_none_or(|(recorded, text)| recorded.trim_end() != checksum(text))
}

/// Blind to what rustfmt changes: spaces, trailing commas and the order of imports.
fn checksum(text: &str) -> String {
    let (mut imports, code): (Vec<_>, Vec<_>) = (text.split(';'))
        .map(words)
        .partition(|words| matches!(words[..], ["use", ..] | ["pub", "use" | "mod", ..]));
    imports.iter_mut().for_each(|words| words.sort_unstable());
    imports.sort_unstable();
    let words = imports.iter().chain(&code).flatten().join(" ");
    format!("{:08x}", crc32fast::hash(words.as_bytes()))
}

fn words(text: &str) -> Vec<&str> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '-');
    words.filter(|word| !word.is_empty()).collect()
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::invalid(format_args!("cannot write {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::checksum;

    #[test]
    fn formatting_is_no_edit_but_swapping_two_values_is() {
        let written = checksum("use b::{y, x};\nuse a::z;\nconst V: S = S { gold: 0, level: 1 };");
        let formatted = "use a::z;\nuse b::{x, y};\nconst V: S = S {\n gold: 0,\n level: 1,\n};";
        assert_eq!(checksum(formatted), written);
        assert_ne!(checksum(&formatted.replace("0,\n level: 1", "1,\n level: 0")), written);
    }
}
