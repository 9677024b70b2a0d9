//! What a model may be called.

use std::path::Path;

pub const DEFAULT_MODEL: &str = "minicpm5-1b";

pub fn is_path(name: &str) -> bool {
    name.contains('/') || name.to_lowercase().ends_with(".gguf")
}

pub fn is_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    (1..=100).contains(&name.len()) && name.chars().all(allowed) && !is_path(name)
}

/// A name that can be typed, from that of a file.
pub fn name_for(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let stem = deunicode::deunicode(&stem).to_lowercase();
    let words = stem.split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}
