//! What is read from each kind of file, and what is said of one that can't be read.

use crate::support::documents::*;
use serde_json::{Value, json};
use std::fs::File;

const STORAGE: &str =
    "In winter the mower belongs in a frost-free room with its battery half charged.";
const STEPS: [&str; 3] =
    ["Pull out the safety key.", "Loosen the centre bolt.", "Fit the new blade."];
const FAULTS: [[&str; 3]; 3] = [
    ["Code", "Cause", "Remedy"],
    ["M4", "Grass is jammed under the deck", "Clear it"],
    ["M9", "The battery is flat", "Charge it"],
];

/// Two columns under a running header, a split word, and a procedure and table over page breaks.
fn mower_pdf() -> Vec<u8> {
    let page = |number, body: &[Drawn<'static>]| {
        [&[(50, 30, 8, "Greno mower"), (500, 815, 8, number)], body].concat()
    };
    let row = |top, cells: [&'static str; 3]| {
        [(50, top, 10, cells[0]), (120, top, 10, cells[1]), (330, top, 10, cells[2])]
    };
    let first = [
        (50, 90, 20, "*Greno mower"),
        (50, 130, 14, "*Storage"),
        (50, 150, 10, "Hose down the deck after each use and let it"),
        (50, 162, 10, "dry. In winter the mower belongs in a frost-"),
        (310, 130, 10, "free room with its bat-"),
        (310, 142, 10, "tery half charged."),
        (310, 172, 14, "*Changing the blade"),
        (310, 192, 10, "1."),
        (330, 192, 10, STEPS[0]),
        (310, 206, 10, "2."),
        (330, 206, 10, STEPS[1]),
    ];
    let second = [
        &[(50, 90, 10, "3."), (70, 90, 10, STEPS[2]), (50, 120, 14, "*Faults")][..],
        &row(140, FAULTS[0]),
        &[
            (50, 156, 10, "M4"),
            (120, 156, 10, "Grass is jammed"),
            (120, 168, 10, "under the deck"),
            (330, 156, 10, "Clear it"),
        ],
    ];
    let third =
        [&row(90, FAULTS[2])[..], &[(50, 140, 10, "Only a frost-free tap may feed the hose.")]];
    pdf(
        &[
            page("Page 1", &first),
            page("Page 2", &second.concat()),
            page("Page 3", &third.concat()),
        ],
        "",
    )
}

fn mower_in_every_format() -> Vec<(&'static str, Vec<u8>)> {
    let each = |items: &[&str], form: &dyn Fn(&str) -> String| {
        items.iter().map(|item| form(item)).collect::<String>()
    };
    let table =
        |row: &dyn Fn(&[&str]) -> String| FAULTS.iter().map(|cells| row(cells)).collect::<String>();
    let numbered = format!("1. {}\n2. {}\n3. {}", STEPS[0], STEPS[1], STEPS[2]);
    let html = format!(
        "<h1>Greno mower</h1><h2>Storage</h2><p>{STORAGE}</p><h2>Changing the blade</h2><ol>{}</ol><h2>Faults</h2><table>{}</table>",
        each(&STEPS, &|step| format!("<li>{step}</li>")),
        table(&|row| format!("<tr>{}</tr>", each(row, &|cell| format!("<td>{cell}</td>")))),
    );
    let piped = table(&|row| format!("|{}|\n", row.join("|"))).replacen('\n', "\n|-|-|-|\n", 1);
    let markdown = format!(
        "# Greno mower\n## Storage\n{STORAGE}\n## Changing the blade\n{numbered}\n## Faults\n{piped}"
    );
    let text = format!(
        "Greno mower\n===\n\nStorage\n---\n{STORAGE}\n\nChanging the blade\n---\n{numbered}\n\nFaults\n---\n{}",
        table(&|row| row.join("\t") + "\n")
    );
    let cell = |text: &str| format!("<w:tc>{}</w:tc>", word_paragraph("", text));
    let word = [
        word_paragraph("T", "Greno mower")
            + &word_paragraph("H", "Storage")
            + &word_paragraph("", STORAGE),
        word_paragraph("H", "Changing the blade")
            + &each(&STEPS, &|step| word_paragraph("N", step)),
        word_paragraph("H", "Faults"),
        format!("<w:tbl>{}</w:tbl>", table(&|row| format!("<w:tr>{}</w:tr>", each(row, &cell)))),
    ];
    vec![
        ("garden/m.PDF", mower_pdf()),
        ("garden/m.Docx", docx(&word.concat())),
        ("m.epub", epub(&format!("<html><head><title/></head><body>{html}</body></html>"), &[])),
        ("m.HTM", html.into()),
        ("m.md", markdown.into()),
        ("m.txt", format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
        ("m.csv", table(&|row| row.join(";") + "\r\n").into()),
    ]
}

#[test]
fn every_format_of_a_manual_gives_the_same_answers() {
    let (shelf, files) = (Shelf::new(), mower_in_every_format());
    files.iter().for_each(|(name, content)| shelf.put(name, content));
    let mut ask = shelf.lines(&["ask"]);
    let procedure = format!("1. {}\n2. {}\n3. {}", STEPS[0], STEPS[1], STEPS[2]);
    for (question, answer, heading, pages) in [
        (
            "What does code M4 mean?",
            "Code: M4; Cause: Grass is jammed under the deck; Remedy: Clear it",
            "Faults",
            [2, 2],
        ),
        (
            "What does code M9 mean?",
            "Code: M9; Cause: The battery is flat; Remedy: Charge it",
            "Faults",
            [3, 3],
        ),
        ("Where does the mower belong in winter?", STORAGE, "Storage", [1, 1]),
        ("How do I change the blade?", &procedure, "Changing the blade", [1, 2]),
    ] {
        for (name, _) in files.iter().filter(|file| file.0 != "m.csv" || heading == "Faults") {
            let reply = ask.send(json!({"text": question, "scope": name}));
            let sources = reply["sources"].as_array().unwrap();
            // A row comes after its heading, which a CSV file lacks.
            let is_headed = heading == "Faults" && *name != "m.csv";
            let answer = if is_headed { format!("Faults: {answer}") } else { answer.into() };
            assert_eq!(
                (&reply["answer"], &sources[0]["doc"]),
                (&json!(answer), &json!(name)),
                "{reply}"
            );
            assert_eq!(
                sources[0]["heading"],
                json!((*name != "m.csv").then_some(heading)),
                "{reply}"
            );
            let cited = json!([sources[0]["page"], sources[sources.len() - 1]["page"]]);
            assert_eq!(
                cited,
                if name.ends_with("PDF") { json!(pages) } else { json!([null, null]) }
            );
        }
    }
    let all =
        shelf.run(&["docs", "search", "--scope", "garden/m.pdf", "--limit", "20", "Greno page"]).0;
    let quotes: Vec<_> =
        all[0]["sources"].as_array().unwrap().iter().map(|s| s["quote"].to_string()).collect();
    assert!(
        quotes.len() == 8
            && !quotes.concat().contains("Page")
            && !quotes.concat().contains("Greno"),
        "{quotes:?}"
    );
}

#[test]
fn columns_that_are_drawn_line_by_line_are_read_down() {
    let left = [
        "The awning rolls itself in when",
        "the wind is stronger than force",
        "five and rolls out again after",
        "the gusts have died down.",
    ];
    let right = [
        "Its remote control takes one coin",
        "cell that lasts for about two",
        "years and is reached through",
        "the flap on its back.",
    ];
    let lines = (0..4).flat_map(|n| {
        [(50, 100 + 12 * n, 10, left[n as usize]), (310, 100 + 12 * n, 10, right[n as usize])]
    });
    let shelf = Shelf::new();
    shelf.put("awning.pdf", pdf(&[lines.collect()], ""));
    let found = &shelf.run(&["docs", "search", "wind"]).0[0]["sources"];
    assert_eq!(
        [&found[0]["quote"], &found[1]["quote"]],
        [&json!(left.join(" ")), &json!(right.join(" "))]
    );
}

#[test]
fn a_file_that_cannot_be_read_is_listed_with_its_reason_and_stops_nothing() {
    let shelf = Shelf::new();
    let page = vec![(50, 100, 10, "The hatch key hangs in the pantry.")];
    let key = "ab".repeat(32);
    let password =
        format!("/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>");
    let locked = r#"<encryption><CipherReference URI="book/text/a%20b.xhtml"/></encryption>"#;
    let word = docx(&word_paragraph("", "Half of this file is missing."));
    let bad = [
        ("blank.pdf", pdf(&[vec![]], ""), "no text"),
        ("secret.pdf", pdf(std::slice::from_ref(&page), &password), "encrypted"),
        ("cut.pdf", mower_pdf()[..200].to_vec(), "corrupt"),
        ("secret.docx", vec![0xd0, 0xcf, 0x11, 0xe0, 0], "encrypted"),
        ("cut.docx", word[..word.len() / 2].to_vec(), "corrupt"),
        (
            "unfinished.docx",
            zip(&[("word/document.xml", "<w:document><w:p><w:t>Half</w:t></w:p>")]),
            "corrupt",
        ),
        ("bomb.docx", zip(&[("word/document.xml", &" ".repeat(65 << 20))]), "too large"),
        ("locked.epub", epub("<p>?", &[("META-INF/encryption.xml", locked)]), "encrypted"),
        ("binary.txt", vec![0x7f, 0, 1, 0, 0, 2], "NUL byte"),
        ("empty.md", Vec::new(), "no text"),
        ("photo.jpg", vec![0xff, 0xd8], "corrupt"),
        ("film.mp4", vec![0, 0, 0, 0x18], "unsupported"),
        ("huge.pdf", Vec::new(), "too large"),
    ];
    bad.iter().for_each(|(name, content, _)| shelf.put(name, content));
    File::create(shelf.docs().join("huge.pdf")).unwrap().set_len(1 << 30).unwrap();
    std::os::unix::fs::symlink("nowhere", shelf.docs().join("link.md")).unwrap();
    shelf.put("partly.pdf", pdf(&[page, vec![]], ""));

    let listed =
        |list: &[Value], name: &str| list.iter().find(|file| file["doc"] == name).unwrap().clone();
    let without_poppler = shelf.piwit(&["docs", "list"]).env("PATH", "/nowhere").output().unwrap();
    let said = String::from_utf8(without_poppler.stdout).unwrap();
    assert!(
        said.lines().any(|line| line.contains("partly.pdf") && line.contains("poppler-utils")),
        "{said}"
    );

    let list = shelf.run(&["docs", "list"]).0;
    for (name, reason) in
        bad.iter().map(|file| (file.0, file.2)).chain([("link.md", "can't be read")])
    {
        let file = listed(&list, name);
        assert!(
            file["state"] == "skipped" && file["reason"].as_str().unwrap().contains(reason),
            "{file}"
        );
    }
    let partly = listed(&list, "partly.pdf");
    assert_eq!((&partly["pages"], &partly["state"]), (&json!(2), &json!("ready")));

    assert_eq!(
        shelf.run(&["docs", "search", "--now", "hatch"]).0[0]["sources"][0]["doc"],
        "partly.pdf"
    );
}
