//! Documents, for fuzzing.

use super::{
    Format, Outline, docx, epub, html, markdown, opendocument, pdf, plain, pptx, sheet, xlsx,
};
use crate::library::{passages, terms};
use std::io::Write;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

pub fn text(which: u8, text: &str) {
    let Ok(text) = crate::base::files::decode(text.as_bytes()) else { return };
    let mut outline = Outline::default();
    match which {
        b'h' => html::read(&text, &mut outline),
        b'm' => markdown::read(&text, &mut outline),
        b'e' => drop(super::mail::read(text.as_bytes(), super::Scans::Later, &mut outline)),
        b'c' => drop(sheet::read(&text, &mut outline)),
        _ => plain::read(&text, &mut outline),
    }
    index(outline);
}

/// An archive's parts stand between form feeds.
pub fn xml(which: u8, text: &str) {
    let packed = |names: &[&str]| {
        let mut zip = ZipWriter::new(tempfile::NamedTempFile::new().unwrap());
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for (name, part) in names.iter().copied().zip(text.split('\x0c')) {
            zip.start_file(name, stored).unwrap();
            zip.write_all(part.as_bytes()).unwrap();
        }
        zip.finish().unwrap()
    };
    let mut outline = Outline::default();
    let _ = match which {
        b'd' => {
            let file = packed(&["word/document.xml", "word/styles.xml", "word/numbering.xml"]);
            docx::read(file.path(), &mut outline)
        }
        b'e' => {
            epub::read(packed(&["META-INF/container.xml", "a.opf", "a.html"]).path(), &mut outline)
        }
        b'o' => opendocument::read(packed(&["content.xml"]).path(), Format::Odt, &mut outline),
        b's' => opendocument::read(packed(&["content.xml"]).path(), Format::Ods, &mut outline),
        b'l' => {
            let file =
                packed(&["ppt/a.xml", "ppt/presentation.xml", "ppt/_rels/presentation.xml.rels"]);
            pptx::read(file.path(), &mut outline)
        }
        b'x' => {
            let file = packed(&[
                "xl/worksheets/a.xml",
                "xl/styles.xml",
                "xl/workbook.xml",
                "xl/_rels/workbook.xml.rels",
                "_rels/.rels",
            ]);
            xlsx::read(file.path(), &mut outline)
        }
        _ => pdf::read_xml(text.into(), &mut outline),
    };
    index(outline);
}

fn index(outline: Outline) {
    let Ok(document) = outline.finish() else { return };
    let passages = passages::split(&document.blocks);
    crate::library::tables::of_passages(&passages).unwrap();
    for passage in passages {
        crate::language::Period::all_in(
            &crate::language::words(&passage.text),
            Some(jiff::civil::date(2027, 1, 14)),
        );
        terms::of_text(&passage.embedded_text());
        terms::of_question(&passage.spoken());
    }
}
