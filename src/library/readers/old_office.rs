//! Word's old DOC, and RTF, through programs that Debian has.

use super::{Outline, child, html, plain};
use anyhow::{Result, ensure};
use std::{fs::File, os::unix::fs::FileExt, path::Path, process::Command};

const RTF: &[u8; 5] = b"{\\rtf";

/// Word saves RTF under either ending.
pub fn read(path: &Path, outline: &mut Outline) -> Result<()> {
    // A relative name could pass for a flag.
    let (path, mut start) = (&std::path::absolute(path)?, [0; 5]);
    File::open(path)?.read_at(&mut start, 0)?;
    if start == *RTF {
        let (page, _) = child::text(
            Command::new("unrtf").args(["--html", "--nopict", "--quiet"]).arg(path),
            "unrtf",
        )?;
        html::read(&page, outline);
    } else {
        ensure!(
            start.starts_with(&super::archive::COMPOUND_FILE),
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
