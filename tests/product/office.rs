//! Workbooks, slides and LibreOffice's text, with titles, merged cells and struck text.

use crate::support::documents::{Shelf, zip};

/// The passages of an archive. `seed` is a fuzzer's input: a letter, then parts between form feeds.
fn read(name: &str, parts: &[&str], seed: &str) -> Vec<String> {
    let shelf = Shelf::new();
    shelf.put(name, zip(&Vec::from_iter(parts.iter().copied().zip(seed[1..].split('\x0c')))));
    shelf.passages()
}

#[test]
fn both_kinds_of_workbook_give_the_same_rows() {
    let parts = [
        "xl/worksheets/a.xml",
        "xl/styles.xml",
        "xl/workbook.xml",
        "xl/_rels/workbook.xml.rels",
        "_rels/.rels",
    ];
    let rows = ["|Fuse board", "|Upper|Loft|4", "|Upper|Landing|7"];
    assert_eq!(read("fuses.xlsx", &parts, include_str!("../fuzz/inputs/xml/xlsx")), rows);
    assert_eq!(read("fuses.ods", &["content.xml"], include_str!("../fuzz/inputs/xml/ods")), rows);
}

#[test]
fn a_slide_and_a_text_give_the_same_steps() {
    let parts = ["ppt/a.xml", "ppt/presentation.xml", "ppt/_rels/presentation.xml.rels"];
    let steps = ["Resetting|1. Open the flap.", "Resetting|2. Lift the lever."];
    assert_eq!(read("reset.pptx", &parts, include_str!("../fuzz/inputs/xml/pptx")), steps);
    assert_eq!(read("reset.odt", &["content.xml"], include_str!("../fuzz/inputs/xml/odt")), steps);
}
