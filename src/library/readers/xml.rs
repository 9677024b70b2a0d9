//! XML as a stream of elements and text, with namespace prefixes left out.

use anyhow::{Context, Result, ensure};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

pub enum Node<'a> {
    Open(&'a str, Attributes<'a>),
    Close(&'a str),
    Text(&'a str),
}

pub struct Attributes<'a>(&'a BytesStart<'a>);

impl Attributes<'_> {
    pub fn get(&self, name: &str) -> Option<String> {
        self.find(|key| key.local_name().as_ref() == name)
    }

    /// For `r:id` beside `id`.
    pub fn prefixed(&self, name: &str) -> Option<String> {
        self.find(|key| key.prefix().is_some() && key.local_name().as_ref() == name)
    }

    fn find(&self, is_wanted: impl Fn(quick_xml::name::QName) -> bool) -> Option<String> {
        let found =
            self.0.attributes().with_checks(false).flatten().find(|it| is_wanted(it.key))?;
        Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
    }

    /// For a switch in an Office file, which is on unless it says otherwise.
    pub fn is_on(&self) -> bool {
        self.flag("val") != Some(false)
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).map(|on| !["0", "false", "off"].contains(&&*on))
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }
}

pub fn walk(text: &str, mut visit: impl FnMut(Node)) -> Result<()> {
    let mut reader = Reader::from_str(text);
    let config = reader.config_mut();
    (config.expand_empty_elements, config.allow_dangling_amp) = (true, true);
    // Poppler does not always nest bold, italics and links properly.
    (config.check_end_names, config.allow_unmatched_ends) = (false, true);
    let mut root: Option<(String, bool)> = None;
    loop {
        match reader.read_event().context("corrupt")? {
            Event::Start(tag) => {
                root.get_or_insert_with(|| (tag.local_name().as_ref().into(), false));
                visit(Node::Open(tag.local_name().as_ref(), Attributes(&tag)));
            }
            Event::End(tag) => {
                root.iter_mut().for_each(|root| root.1 = root.0 == tag.local_name().as_ref());
                visit(Node::Close(tag.local_name().as_ref()));
            }
            Event::Text(text) => visit(Node::Text(&text)),
            Event::CData(text) => visit(Node::Text(&text)),
            Event::GeneralRef(name) => {
                visit(Node::Text(
                    &escape::unescape(&format!("&{};", &*name)).unwrap_or(" ".into()),
                ));
            }
            Event::Eof => break,
            _ => {}
        }
    }
    ensure!(root.is_some_and(|(_, closed)| closed), "corrupt: its content is cut short");
    Ok(())
}
