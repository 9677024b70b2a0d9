//! The ways in which PDF manuals are laid out, each in a small file.

use crate::support::{documents::*, has};
use serde_json::json;

fn read(pages: &[String]) -> Vec<String> {
    let shelf = Shelf::new();
    shelf.put("manual.pdf", pdf_of(pages, ""));
    shelf.passages()
}

const CARE: [Drawn; 5] = [
    (50, 100, 16, "*Winter care"),
    (50, 130, 11, "Drain the sprayer before the first frost of the year."),
    (50, 146, 11, "Store the nozzles in a jar of clean water."),
    (50, 162, 11, "The hose should hang in wide loops on the wall."),
    (50, 178, 11, "Grease the plunger with a little silicone in the spring."),
];

fn care_passages() -> Vec<String> {
    CARE[1..].iter().map(|line| format!("Winter care|{}", line.3)).collect()
}

#[test]
fn banners_figure_numbers_and_step_numerals_are_no_headings() {
    let more = [
        (50, 210, 18, "*WARNING"),
        (50, 232, 11, "Never point the lance at anyone."),
        (50, 270, 16, "*Figure 3"),
        (50, 310, 20, "*1"),
        (75, 310, 11, "Let the pressure out through the red valve."),
    ];
    let passages = read(&[typeset(&[&CARE[..], &more].concat())]);
    assert!(passages.iter().all(|it| it.starts_with("Winter care|")), "{passages:?}");
    ["Never point the lance", "Let the pressure out"]
        .iter()
        .for_each(|it| has(&passages.concat(), it));
}

#[test]
fn a_merged_symptom_stands_with_each_of_its_causes() {
    let cells = [
        (50, 100, 20, "*Symptom"),
        (200, 100, 20, "*Cause"),
        (350, 100, 20, "*Remedy"),
        (50, 120, 40, "The jet is weak"),
        (200, 120, 20, "Blocked nozzle"),
        (350, 120, 20, "Soak it"),
        (200, 140, 20, "Worn seal"),
        (350, 140, 20, "Fit a new one"),
        (50, 160, 20, "The lid drips"),
        (200, 160, 20, "Overfilled"),
        (350, 160, 20, "Pour some out"),
    ];
    let cell = |&(left, top, height, text): &Drawn| {
        border(left, top, 150, height) + &typeset(&[(left + 6, top + height / 2 + 4, 10, text)])
    };
    let page = typeset(&[(50, 85, 16, "*Faults")]) + &cells.iter().map(cell).collect::<String>();
    assert_eq!(
        read(&[page]),
        [
            "Faults|The jet is weak|Blocked nozzle|Soak it",
            "Faults|The jet is weak|Worn seal|Fit a new one",
            "Faults|The lid drips|Overfilled|Pour some out"
        ]
    );
}

#[test]
fn lines_side_by_side_in_one_box_are_rows_unless_they_are_sentences() {
    let row = |top: u32, cells: [[&'static str; 3]; 2]| {
        let cell = |(left, lines): (u32, [&'static str; 3])| {
            let lines =
                (0..).zip(lines).map(|(at, line)| (left + 6, top + 14 * (at + 1), 10, line));
            border(left, top, 150, 50) + &typeset(&Vec::from_iter(lines))
        };
        [50, 200].into_iter().zip(cells).map(cell).collect::<String>()
    };
    let page = typeset(&[(50, 85, 16, "*Data")])
        + &row(100, [["Tank", "Lance", "Hose"], ["12 litres", "60 cm", "1.5 m"]])
        + &row(
            150,
            [["When the", "jet has got", "too weak"], ["Pump 10", "to 20 times,", "for 1 minute"]],
        );
    assert_eq!(
        read(&[page]),
        [
            "Data|Tank|12 litres",
            "Data|Lance|60 cm",
            "Data|Hose|1.5 m",
            "Data|When the jet has got too weak|Pump 10 to 20 times, for 1 minute"
        ]
    );
}

#[test]
fn a_bold_label_stays_under_its_bold_heading() {
    let more = [
        (50, 210, 11, "*The jet is weak"),
        (50, 240, 11, "*Remedy:"),
        (50, 270, 11, "Soak the nozzle in vinegar."),
    ];
    let shelf = Shelf::new();
    shelf.put("manual.pdf", pdf_of(&[typeset(&[&CARE[..], &more].concat())], ""));
    let (found, _) = shelf.run(&["docs", "search", "--now", "--limit", "1", "weak jet"]);
    assert_eq!(found[0]["sources"][0]["quote"], "Soak the nozzle in vinegar.");
}

#[test]
fn a_caption_tells_two_tables_apart() {
    let table = |top: u32, caption, values: [&'static str; 3]| {
        let row = |(at, (key, value)): (u32, (&'static str, &'static str))| {
            let top = top + 10 + 20 * at;
            border(50, top, 150, 20)
                + &border(200, top, 150, 20)
                + &typeset(&[(56, top + 14, 10, key), (206, top + 14, 10, value)])
        };
        let rows = ["Capacity", "Weight", "Pressure"].into_iter().zip(values);
        typeset(&[(50, top, 13, caption)]) + &(0..).zip(rows).map(row).collect::<String>()
    };
    let page = table(100, "*Front tank", ["5 litres", "2 kg", "3 bar"])
        + &table(220, "*Rear tank", ["12 litres", "4 kg", "2 bar"]);
    assert_eq!(
        read(&[page]),
        [
            "Front tank|Capacity|5 litres",
            "Front tank|Weight|2 kg",
            "Front tank|Pressure|3 bar",
            "Rear tank|Capacity|12 litres",
            "Rear tank|Weight|4 kg",
            "Rear tank|Pressure|2 bar"
        ]
    );
}

#[test]
fn a_sideways_page_is_read_upright() {
    assert_eq!(read(&[format!("0 1 -1 0 842 0 cm {}", typeset(&CARE))]), care_passages());
}

#[test]
fn pages_in_other_languages_are_left_out() {
    let german = [
        (50, 100, 16, "*Pflege im Winter"),
        (50, 130, 11, "Entleeren Sie die Spritze vor dem ersten Frost des Jahres."),
        (50, 146, 11, "Bewahren Sie die Teile in einem Glas mit sauberem Wasser auf."),
        (50, 162, 11, "Der Schlauch soll in weiten Schlaufen an der Wand liegen."),
        (50, 178, 11, "Fetten Sie den Kolben nach dem Winter mit etwas Silikon ein."),
    ];
    assert_eq!(read(&[typeset(&german), typeset(&CARE)]), care_passages());
}

#[test]
fn a_scan_is_read_like_its_original_once_tesseract_is_there() {
    let shelf = Shelf::new();
    shelf.put("sprayer.pdf", pdf_of(&[scanned(&typeset(&CARE))], ""));
    let programs = tempfile::tempdir().unwrap();
    for program in ["pdftohtml", "pdftoppm"] {
        std::os::unix::fs::symlink(format!("/usr/bin/{program}"), programs.path().join(program))
            .unwrap();
    }
    let without = shelf.piwit(&["docs", "list"]).env("PATH", programs.path()).output().unwrap();
    has(&String::from_utf8_lossy(&without.stdout), "install tesseract-ocr");

    assert_eq!(shelf.passages(), care_passages());
    let found = &shelf.run(&["docs", "search", "Where do I store the nozzles?"]).0[0]["sources"][0];
    assert_eq!((&found["quote"], &found["page"]), (&json!(CARE[2].3), &json!(1)));
}

#[test]
fn a_page_whose_text_is_gibberish_is_read_from_its_picture() {
    let shifted = CARE
        .map(|line| line.3.bytes().map(|byte| format!("\\{:03o}", byte - 29)).collect::<String>());
    let hidden: Vec<_> =
        CARE.iter().zip(&shifted).map(|(line, text)| (line.0, line.1, line.2, &**text)).collect();
    // Rendering mode 3 leaves text unseen.
    assert_eq!(
        read(&[format!("q 3 Tr {} Q {}", typeset(&hidden), scanned(&typeset(&CARE)))]),
        care_passages()
    );
}
