//! Who made a product. A cover shows that as a logo, but the text has a web address.

use super::Block;
use std::collections::BTreeMap;

/// A shorter word starts some address by chance.
const SHORTEST: usize = 3;

/// The most used word with a capital that a web or mail address in the text starts with.
pub fn of(blocks: &[Block]) -> Option<String> {
    let words = || blocks.iter().flat_map(|block| block.text.split_whitespace());
    let host =
        |word: &str| Some(word.split_once("www.").or(word.split_once('@'))?.1.to_lowercase());
    let hosts: indexmap::IndexSet<_> = words().filter_map(host).take(100).collect();
    let mut uses = BTreeMap::new();
    for word in words().map(|word| word.trim_matches(|c: char| !c.is_alphabetic())) {
        if word.len() >= SHORTEST && word.starts_with(char::is_uppercase) {
            *uses.entry(word.to_lowercase()).or_insert(0) += 1;
        }
    }
    let starts_host = |word: &String| {
        let is_most_of =
            |host: &String| 2 * word.len() >= host.find(['.', '-']).unwrap_or(host.len());
        !word.contains(['.', '@'])
            && hosts.iter().any(|host| host.starts_with(word) && is_most_of(host))
    };
    uses.into_iter().filter(|it| starts_host(&it.0)).max_by_key(|it| it.1).map(|it| it.0)
}
