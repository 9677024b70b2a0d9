//! Keeping an owner's comments where an edit of a TOML file would take them along.

use anyhow::Result;
use toml_edit::{Array, DocumentMut, Value};

/// Makes an edit that removes one key or table. The comments above that stay, since they may head
/// the file or a part of it, or be settings that are commented out.
pub fn keep_above(
    document: &mut DocumentMut,
    remove: impl FnOnce(&mut DocumentMut) -> Result<()>,
) -> Result<()> {
    let before = document.to_string();
    remove(document)?;
    let after = document.to_string();
    let [before, after] = [&before, &after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let same = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
    let is_comment = |line: &str| line.trim_start().starts_with('#');
    let above = before[same..].iter().take_while(|it| is_comment(it) || it.trim().is_empty());
    let above: Vec<_> = above.copied().collect();
    if above.iter().any(|line| is_comment(line)) {
        *document = [&after[..same], &above, &after[same..]].concat().concat().parse()?;
    }
    Ok(())
}

/// Gives a new value the comments of the one that it replaces. In a list, those of its entries too.
pub fn carry_over(old: Option<&Value>, new: &mut Value) {
    *new.decor_mut() = old.map(|old| old.decor().clone()).unwrap_or_default();
    let has_comment = |list: &&Array| {
        let gaps = list.iter().filter_map(|it| it.decor().prefix()).chain([list.trailing()]);
        gaps.filter_map(|gap| gap.as_str()).any(|gap| gap.contains('#'))
    };
    let old = old.and_then(Value::as_array).filter(has_comment);
    let Some((old, new)) = old.zip(new.as_array_mut()) else { return };
    for entry in new.iter_mut() {
        match old.iter().find(|it| it.as_str() == entry.as_str()) {
            Some(same) => *entry.decor_mut() = same.decor().clone(),
            None => entry.decor_mut().set_prefix("\n  "),
        }
    }
    new.set_trailing(old.trailing().clone());
    new.set_trailing_comma(true);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_comments_above_what_is_removed_stay() {
        let text = "# Mine.\n\n[a]\n# old = 1\nx = 2\n\n# Upstairs\n[b]\ny = 3\n";
        let without = |remove: fn(&mut DocumentMut)| {
            let mut document = text.parse().unwrap();
            let remove = |document: &mut DocumentMut| {
                remove(document);
                Ok(())
            };
            keep_above(&mut document, remove).unwrap();
            document.to_string()
        };
        assert_eq!(without(|it| drop(it.remove("a"))), "# Mine.\n\n\n# Upstairs\n[b]\ny = 3\n");
        assert_eq!(
            without(|it| drop(it["a"].as_table_mut().unwrap().remove("x"))),
            text.replace("x = 2\n", "")
        );
        assert_eq!(without(|it| drop(it.remove("c"))), text);
    }

    #[test]
    fn a_changed_list_keeps_the_comments_between_its_entries() {
        let old: Value = "[\n  # first\n  \"a\",\n  \"b\",\n]".parse().unwrap();
        let mut new = Value::from_iter(["a", "c"]);
        carry_over(Some(&old), &mut new);
        assert_eq!(new.to_string(), "[\n  # first\n  \"a\",\n  \"c\",\n]");
    }
}
