//! Writes PDF, DOCX and EPUB files, and gives a test a shelf with an index of its own.

use super::{Lines, piwit, state_dir, write};
use serde_json::Value;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

pub struct Shelf(TempDir);

impl Shelf {
    pub fn new() -> Self {
        let shelf = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(shelf.docs()).unwrap();
        std::fs::create_dir(shelf.state()).unwrap();
        std::fs::create_dir_all(state_dir().join("cache")).unwrap();
        for shared in ["models", "cache"] {
            std::os::unix::fs::symlink(state_dir().join(shared), shelf.state().join(shared))
                .unwrap();
        }
        shelf
    }

    pub fn docs(&self) -> PathBuf {
        self.0.path().join("docs")
    }

    pub fn state(&self) -> PathBuf {
        self.0.path().join("state")
    }

    /// The index's file.
    pub fn index(&self) -> PathBuf {
        let mut files =
            self.state().join("index").read_dir().unwrap().map(|file| file.unwrap().path());
        files.find(|file| file.extension().is_some_and(|ending| ending == "sqlite")).unwrap()
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        write(&self.docs(), name, content);
    }

    /// Calls `run` with these arguments and the flags for this shelf.
    pub fn with<T>(&self, args: &[&str], run: impl FnOnce(&[&str]) -> T) -> T {
        let text = |path: &Path| path.to_str().unwrap().to_owned();
        run(&[args, &["--docs", &text(&self.docs()), "--state-dir", &text(&self.state())]].concat())
    }

    pub fn piwit(&self, args: &[&str]) -> Command {
        self.with(args, piwit)
    }

    pub fn lines(&self, args: &[&str]) -> Lines {
        self.with(args, Lines::start)
    }

    /// Each passage in the index as `heading|text`, once all files are read.
    pub fn passages(&self) -> Vec<String> {
        self.run(&["docs", "list"]);
        let db = rusqlite::Connection::open(self.index()).unwrap();
        let mut all = db.prepare("SELECT headings, text FROM passages ORDER BY id").unwrap();
        let show = |(headings, text): (String, String)| {
            format!("{}|{}", headings.lines().last().unwrap_or_default(), text.replace('\t', "|"))
        };
        all.query_map([], |row| row.try_into().map(show)).unwrap().map(Result::unwrap).collect()
    }

    /// What a command prints as JSON, and its debug log.
    pub fn run(&self, args: &[&str]) -> (Vec<Value>, String) {
        let mut command = self.piwit(args);
        let output = command
            .arg("--json")
            .env("PIWIT_LOG", "piwit=debug")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{log}");
        (
            serde_json::Deserializer::from_slice(&output.stdout)
                .into_iter()
                .map(Result::unwrap)
                .collect(),
            log,
        )
    }
}

/// Text on a page: its distance from the left and from the top in points, its size, and itself.
/// A leading `*` makes it bold.
pub type Drawn<'a> = (u32, u32, u32, &'a str);

/// An A4 document in Helvetica. `trailer` is added to the file's trailer.
pub fn pdf(pages: &[Vec<Drawn>], trailer: &str) -> Vec<u8> {
    pdf_of(&Vec::from_iter(pages.iter().map(|page| typeset(page))), trailer)
}

/// The PDF operators that draw this text.
pub fn typeset(page: &[Drawn]) -> String {
    let draw = |(left, top, size, text): &Drawn| {
        let (font, text) = text.strip_prefix('*').map_or(("P", *text), |text| ("B", text));
        format!("BT /{font} {size} Tf {left} {} Td ({text}) Tj ET\n", 842 - top)
    };
    page.iter().map(draw).collect()
}

/// The PDF operators that draw a cell's border.
pub fn border(left: u32, top: u32, width: u32, height: u32) -> String {
    format!("{left} {} {width} {height} re S\n", 842 - top - height)
}

/// The PDF operators that draw a black-and-white picture of a page, as a scanner makes it.
pub fn scanned(page: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "page.pdf", pdf_of(&[page.into()], ""));
    let picture =
        Command::new("pdftoppm").args(["-mono", "-r", "200", &file]).output().unwrap().stdout;
    let [_, size, bits] = picture.splitn(3, |byte| *byte == b'\n').collect::<Vec<_>>()[..] else {
        panic!("pdftoppm gave no picture")
    };
    let (width, height) = str::from_utf8(size).unwrap().split_once(' ').unwrap();
    let bits = hex::encode(bits);
    format!(
        "595 0 0 842 0 0 cm BI /W {width} /H {height} /BPC 1 /CS /G /D [1 0] /F /AHx ID {bits}> EI"
    )
}

/// The same from each page's operators.
pub fn pdf_of(pages: &[String], trailer: &str) -> Vec<u8> {
    let font =
        |name| format!("<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>");
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 5 + 2 * page)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Kids[{kids}]/Count {}>>", pages.len()),
        font("Helvetica"),
        font("Helvetica-Bold"),
    ];
    for content in pages {
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents {} 0 R/Resources<</Font<</P 3 0 R/B 4 0 R>>>>>>",
            objects.len() + 2
        ));
        objects.push(format!("<</Length {}>>\nstream\n{content}\nendstream", content.len()));
    }
    let (mut file, mut places) = (String::from("%PDF-1.4\n"), String::new());
    for (number, object) in (1..).zip(&objects) {
        places += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    file += &format!("xref\n0 {size}\n0000000000 65535 f \n{places}");
    (file + &format!("trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{start}\n%%EOF\n"))
        .into()
}

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A book of one chapter, with further parts.
pub fn epub(chapter: &str, more: &[(&str, &str)]) -> Vec<u8> {
    let container =
        r#"<container><rootfiles><rootfile full-path="book/p.opf"/></rootfiles></container>"#;
    let package = r#"<package><manifest><item id="a" href="text/a%20b.xhtml"
        media-type="application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine></package>"#;
    let parts = [
        ("META-INF/container.xml", container),
        ("book/p.opf", package),
        ("book/text/a b.xhtml", chapter),
    ];
    zip(&[&parts, more].concat())
}

/// Word's XML for a paragraph. The styles `T`, `H` and `N` are the title, a heading and a step.
pub fn word_paragraph(style: &str, text: &str) -> String {
    format!(r#"<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"#)
}

pub fn docx(body: &str) -> Vec<u8> {
    let styles = r#"<w:styles><w:style w:styleId="T"><w:name w:val="Title"/></w:style>
        <w:style w:styleId="H"><w:name w:val="heading 1"/></w:style>
        <w:style w:styleId="N"><w:pPr><w:numPr><w:numId w:val="7"/></w:numPr></w:pPr></w:style></w:styles>"#;
    let numbering = r#"<w:numbering><w:abstractNum w:abstractNumId="2"><w:lvl w:ilvl="0">
        <w:start w:val="1"/><w:numFmt w:val="decimal"/></w:lvl></w:abstractNum>
        <w:num w:numId="7"><w:abstractNumId w:val="2"/></w:num></w:numbering>"#;
    let document = format!("<w:document><w:body>{body}</w:body></w:document>");
    zip(&[
        ("word/document.xml", &document),
        ("word/styles.xml", styles),
        ("word/numbering.xml", numbering),
    ])
}
