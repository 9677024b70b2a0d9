//! EPUB: its chapters are HTML, and its package file gives their order.

use super::xml::{self, Node};
use super::{Outline, archive::Archive, html, marks::tidy};
use anyhow::{Context, Result, ensure};
use std::{collections::HashMap, path::Path};
use url::Url;

pub fn read(path: &Path, outline: &mut Outline) -> Result<()> {
    let mut archive = Archive::open(path)?;
    let package = attributes(&archive.part("META-INF/container.xml")?, "rootfile", "full-path")?;
    let package = package.first().context("corrupt: it names no package file")?;
    // Fonts are often listed here too, and do no harm.
    let locked = match archive.optional("META-INF/encryption.xml")? {
        Some(list) => attributes(&list, "CipherReference", "URI")?,
        None => Vec::new(),
    };

    let (mut files, mut spine) = (HashMap::new(), Vec::new());
    let (mut title, mut in_title) = (String::new(), false);
    xml::walk(&archive.part(package)?, |node| match node {
        Node::Open("item", item) => {
            let is_text = item.get("media-type").is_none_or(|kind| kind.contains("html"));
            files.insert(item.get("id"), item.get("href").filter(|_| is_text));
        }
        Node::Open("itemref", item) => spine.push(item.get("idref")),
        Node::Open("title", _) => in_title = title.is_empty(),
        Node::Close("title") => in_title = false,
        Node::Text(text) if in_title => title += text,
        _ => {}
    })?;
    outline.titles.extend(Some(tidy(&title)).filter(|title| !title.is_empty()));
    for id in spine {
        let Some(link) = files.get(&id).context("corrupt: a chapter has no file")? else {
            continue;
        };
        let name = resolve(package, link)?;
        let is_locked = locked.iter().any(|link| resolve("", link).is_ok_and(|one| one == name));
        ensure!(!is_locked, "encrypted (DRM); piwit needs a copy without it");
        html::read(&archive.part(&name)?, outline);
    }
    Ok(())
}

/// The name in the archive of what a link in the part `from` leads to.
fn resolve(from: &str, link: &str) -> Result<String> {
    let url = Url::parse("epub:/")?.join(from)?.join(link).context("corrupt")?;
    let path = percent_encoding::percent_decode_str(url.path().trim_start_matches('/'));
    Ok(path.decode_utf8_lossy().into_owned())
}

fn attributes(text: &str, element: &str, attribute: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    xml::walk(text, |node| match node {
        Node::Open(name, attributes) if name == element => found.extend(attributes.get(attribute)),
        _ => {}
    })?;
    Ok(found)
}
