//! Files that LibreOffice has saved, photos and mail, as a person sees them. They are in `tests/saved/`.

use crate::support::{documents::*, *};

fn shelf_with(name: &str) -> Shelf {
    let shelf = Shelf::new();
    shelf.put(
        name,
        std::fs::read(format!("{}/tests/saved/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap(),
    );
    shelf
}

fn reason(shelf: &Shelf) -> String {
    shelf.run(&["docs", "list"]).0[0]["reason"].as_str().unwrap().into()
}

#[test]
fn a_workbook_has_its_cells_as_they_are_shown_and_nothing_that_is_hidden() {
    let figures = [
        "Padlock|0052|by the door",
        "Loan|3.75%|fixed",
        "Kiln firing|27:15|long",
        "Rent|£1,250.50|monthly",
        "Lease ends|2028-03-04|signed",
    ];
    let glazes =
        ["Stoneware|Tenmoku|10|A", "Earthenware|Honey|4|B", "Glazes|Buff|12"].map(String::from);
    for name in ["studio.xlsx", "studio.ods"] {
        assert_eq!(
            shelf_with(name).passages(),
            [&figures.map(|it| format!("Figures|{it}"))[..], &glazes].concat(),
            "{name}"
        );
    }
    let old = shelf_with("studio.xls").passages();
    assert!(old.ends_with(&glazes) && !old.concat().contains("9999"), "{old:?}");
}

#[test]
fn a_text_has_its_signs_boxes_and_footer_and_nothing_that_is_hidden() {
    for name in ["kiln.docx", "kiln.odt"] {
        let all = shelf_with(name).passages().join("\n");
        for part in [
            "above −5 °C.",
            "elements every month.",
            "☐ The kiln is safe",
            "Relay|500 firings|£12",
            "repairs: 0117 496 0310",
        ] {
            has(&all, part);
        }
    }
    let fraction =
        "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>3</m:t></m:r></m:den></m:f>";
    let shelf = Shelf::new();
    let body = format!(
        "<w:document><w:p><w:r><w:t>Add 2</w:t></w:r>{fraction}<w:r><w:t> cups.</w:t></w:r></w:p></w:document>"
    );
    shelf.put("mix.docx", zip(&[("word/document.xml", &body)]));
    assert_eq!(shelf.passages(), ["|Add 2 1/3 cups."]);
}

#[test]
fn an_old_text_is_read_unless_its_boxes_would_be_lost() {
    for ending in ["doc", "rtf"] {
        let all = shelf_with(&format!("plain.{ending}")).passages().join("\n");
        has(&all, "|Keep the shed above 5 °C.\n");
        has(&all, "|Relay|500 firings|£12");
        has(&reason(&shelf_with(&format!("kiln.{ending}"))), "save it as DOCX");
    }
}

#[test]
fn a_photo_is_read_upright_and_no_other_file_passes_for_one() {
    for name in ["plate.png", "plate.jpg"] {
        has(&shelf_with(name).passages().join("\n"), "WHEEL|Serial number: 48213977");
    }
    let shelf = Shelf::new();
    shelf.put("list.png", "plate.png\n");
    has(&reason(&shelf), "no JPEG or PNG");
}

#[test]
fn a_mail_has_its_attachments_and_not_its_history() {
    let shelf = Shelf::new();
    shelf.put("kiln.eml", include_str!("../fuzz/inputs/text/mail")[1..].replace('\n', "\r\n"));
    let all = shelf.passages().join("\n");
    for part in [
        "Kiln|It is 50 now.",
        "parts.csv|13/01/2027|Relay|£12",
        "Shelf|On Monday, Bo wrote:\nShelf|It is cracked.",
    ] {
        has(&all, part);
    }
    assert!(!all.contains("40"), "{all}");
}

#[test]
fn a_nul_byte_is_named_with_its_line() {
    let shelf = Shelf::new();
    shelf.put("note.txt", "Fine.\nNot\0fine.");
    has(&reason(&shelf), "line 2 has a NUL byte");
}
