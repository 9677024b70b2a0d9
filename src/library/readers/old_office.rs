//! Word's old DOC, and RTF, through programs that Debian has.

use super::{Outline, child, html, plain};
use anyhow::{Result, ensure};
use std::{path::Path, process::Command};

const RTF: &[u8] = b"{\\rtf";
const RTF_HIDDEN: [&[u8]; 3] = [b"\\v ", b"\\v\\", b"\\v\n"];
const TICK_BOX: &[u8] = b"FORMCHECKBOX";

/// Word saves RTF under either ending.
pub fn read(path: &Path, outline: &mut Outline) -> Result<()> {
    // A relative name could pass for a flag.
    let (path, bytes) = (&std::path::absolute(path)?, std::fs::read(path)?);
    let has = |mark: &[u8]| bytes.windows(mark.len()).any(|it| it == mark);
    // Neither program shows a box, so what is not ticked would read as a fact.
    let in_utf16 = Vec::from_iter(TICK_BOX.iter().flat_map(|it| [*it, 0]));
    ensure!(!has(TICK_BOX) && !has(&in_utf16), "its tick boxes can't be read; save it as DOCX");
    if bytes.starts_with(RTF) {
        ensure!(
            !RTF_HIDDEN.into_iter().any(has),
            "its hidden text can't be left out; save it as DOCX"
        );
        let (page, _) = child::text(
            Command::new("unrtf").args(["--html", "--nopict", "--quiet"]).arg(path),
            "unrtf",
        )?;
        html::read(&page.replace("<br>", "<p>"), outline);
    } else {
        ensure!(
            bytes.starts_with(&super::archive::COMPOUND_FILE),
            "corrupt: it is not what its ending says"
        );
        let (text, _) = child::text(
            Command::new("antiword").args(["-m", "UTF-8.txt", "-w", "0", "-i", "1"]).arg(path),
            "antiword",
        )?;
        plain::read(&text, outline);
    }
    Ok(())
}
