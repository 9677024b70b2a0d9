//! Documents, for fuzzing.

use super::{Outline, docx, epub, html, markdown, pdf, plain, sheet};
use crate::library::{passages, terms};
use std::io::Write;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

pub fn text(which: u8, text: &str) {
    let Ok(text) = crate::base::files::decode(text.as_bytes()) else { return };
    let mut outline = Outline::default();
    match which {
        b'h' => html::read(&text, &mut outline),
        b'm' => markdown::read(&text, &mut outline),
        b'c' => drop(sheet::read(&text, &mut outline)),
        _ => plain::read(&text, &mut outline),
    }
    index(outline);
}

/// An archive's parts stand between form feeds.
pub fn xml(which: u8, text: &str) {
    let packed = |names: [&str; 3]| {
        let mut zip = ZipWriter::new(tempfile::NamedTempFile::new().unwrap());
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for (name, part) in names.into_iter().zip(text.split('\x0c')) {
            zip.start_file(name, stored).unwrap();
            zip.write_all(part.as_bytes()).unwrap();
        }
        zip.finish().unwrap()
    };
    let mut outline = Outline::default();
    let _ = match which {
        b'd' => {
            let file = packed(["word/document.xml", "word/styles.xml", "word/numbering.xml"]);
            docx::read(file.path(), &mut outline)
        }
        b'e' => {
            epub::read(packed(["META-INF/container.xml", "a.opf", "a.html"]).path(), &mut outline)
        }
        _ => pdf::read_xml(text.into(), &mut outline),
    };
    index(outline);
}

fn index(outline: Outline) {
    let Ok(document) = outline.finish() else { return };
    for passage in passages::split(&document.blocks) {
        terms::of_text(&passage.embedded_text());
        terms::of_question(&passage.spoken());
    }
}
