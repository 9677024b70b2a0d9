//! Which files we take, by name and size.

use anyhow::{Result, bail, ensure};
use std::path::Path;

/// The most that a file of text or markup may hold.
const MAX_TEXT: u64 = 16 << 20;
/// The most that a file may which holds pictures, and is taken into memory whole.
const MAX_WHOLE: u64 = 50 << 20;
/// The most that a file which also holds pictures may.
const MAX_PACKAGE: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Pdf,
    Docx,
    /// Or RTF.
    Doc,
    Xlsx,
    Xls,
    Mail,
    Photo,
    Pptx,
    Odt,
    Ods,
    Epub,
    Html,
    Markdown,
    Text,
    Csv,
}

impl Format {
    /// The format of a file with this name and size, if we take it.
    pub fn of(name: &str, bytes: u64) -> Result<Self> {
        let extension = Path::new(name).extension().unwrap_or_default().to_ascii_lowercase();
        let (format, limit) = match extension.to_str().unwrap_or_default() {
            "pdf" => (Self::Pdf, MAX_PACKAGE),
            "docx" => (Self::Docx, MAX_PACKAGE),
            "xlsx" | "xlsm" => (Self::Xlsx, MAX_PACKAGE),
            "xls" => (Self::Xls, MAX_TEXT),
            "doc" | "rtf" => (Self::Doc, MAX_WHOLE),
            "eml" => (Self::Mail, MAX_WHOLE),
            "jpg" | "jpeg" | "png" => (Self::Photo, MAX_WHOLE),
            "pptx" => (Self::Pptx, MAX_PACKAGE),
            "odt" => (Self::Odt, MAX_PACKAGE),
            "ods" => (Self::Ods, MAX_PACKAGE),
            "epub" => (Self::Epub, MAX_PACKAGE),
            "html" | "htm" | "xhtml" => (Self::Html, MAX_TEXT),
            "md" | "markdown" => (Self::Markdown, MAX_TEXT),
            "txt" | "text" => (Self::Text, MAX_TEXT),
            "csv" | "tsv" => (Self::Csv, MAX_TEXT),
            _ => {
                bail!(
                    "unsupported type; piwit reads PDF, DOCX, DOC, RTF, XLSX, XLS, PPTX, ODT, ODS, EPUB, HTML, Markdown, text, CSV, EML, JPEG and PNG"
                )
            }
        };
        ensure!(bytes <= limit, "too large; the limit for this type is {} MiB", limit >> 20);
        Ok(format)
    }
}
